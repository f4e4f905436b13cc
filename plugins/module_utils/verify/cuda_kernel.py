"""Compiles a tiny CUDA kernel and runs it on every GPU. The vendors' tests launch none, so miss a wrong toolkit."""

from __future__ import annotations

import os
import re
import secrets
import tempfile
from pathlib import Path

from ..base import version_order as versions
from ..base.commands import Result
from ..results.checks import Check, failed, passed, skipped, untried
from .host import NEEDS_LIVE_HOST, Host, addresses, explained

_THREADS = 256
_SOURCE = r"""
#include <cstdio>
#include <cstdlib>

#define MUST(call) do { cudaError_t error = (call); if (error != cudaSuccess) { \
    fprintf(stderr, "CUDA error: %s: %s\n", cudaGetErrorName(error), cudaGetErrorString(error)); return 1; } } while (0)

__global__ void add(unsigned seed, unsigned *total) { atomicAdd(total, seed + threadIdx.x); }

int main(int argc, char **argv) {
    unsigned total = 0, *on_gpu;
    if (argc != 2) return 2;
    MUST(cudaMalloc(&on_gpu, sizeof total));
    MUST(cudaMemset(on_gpu, 0, sizeof total));
    add<<<1, THREADS>>>(atoi(argv[1]), on_gpu);
    MUST(cudaGetLastError());
    MUST(cudaMemcpy(&total, on_gpu, sizeof total, cudaMemcpyDeviceToHost));
    printf("result %u\n", total);
    return 0;
}
""".replace("THREADS", str(_THREADS))
_COMPILE_SECONDS = 600
_EVIDENCE_LINES = 10
_BUSY = re.compile("DevicesUnavailable|MemoryAllocation")


def check(host: Host) -> Check:
    if not host.survey.live:
        return skipped("cuda_kernel", NEEDS_LIVE_HOST)
    nvcc = _compiler(host)
    if nvcc is None:
        return skipped("cuda_kernel", "No CUDA toolkit is installed.")
    if host.runner.which(nvcc) is None:
        return failed("cuda_kernel", f"{nvcc} is missing.", cause="cuda_toolkit_missing", fix="Run site.yml.")
    gpus = addresses(host.gpus)
    if not gpus:
        return skipped("cuda_kernel", "There is no GPU.")
    uuids = {gpu: uuid for gpu, uuid in host.uuids.items() if gpu in gpus}
    if not uuids:
        return _failure("The driver offers no GPU to run a kernel on.", host.listing.result.output, gpus)
    with tempfile.TemporaryDirectory(prefix="gpudirect-", dir=_folder_for_programs()) as folder:
        source, program = Path(folder, "probe.cu"), str(Path(folder, "probe"))
        source.write_text(_SOURCE)
        environment = {"CUDA_VISIBLE_DEVICES": ",".join(uuids.values()), "TMPDIR": folder}
        built = _compile(host, [nvcc, "-arch=native", "-o", program, str(source)], environment)
        if not built.ok:
            return _failure(f"{nvcc} cannot compile for this host's GPUs.", _output(built), gpus)
        faults = {gpu: fault for gpu in gpus if (fault := _run(host, program, uuids.get(gpu)))}
    return _verdict(host, nvcc, faults)


def _compile(host: Host, argv: list[str], environment: dict[str, str]) -> Result:
    """An older nvcc refuses the default GCC, and its users give it an older one. Return the first failure."""
    built = host.runner.run(argv, timeout=_COMPILE_SECONDS, env=environment)
    if not built.ok and "unsupported GNU version" in built.output:
        for name in sorted(host.tree.names("/usr/bin", "g++-[0-9]*"), key=versions.age, reverse=True):
            again = host.runner.run([*argv, "-ccbin", f"/usr/bin/{name}"], timeout=_COMPILE_SECONDS, env=environment)
            if again.ok:
                return again
    return built


def _verdict(host: Host, nvcc: str, faults: dict[str, str]) -> Check:
    # In MIG mode a GPU computes only through its instances, and may have none yet.
    empty = tuple(gpu for gpu, fault in faults.items() if gpu in host.in_mig_mode and "cudaErrorNoDevice" in fault)
    # A job that came after the survey, or one that a guest or a container cannot see.
    full = tuple(gpu for gpu, fault in faults.items() if _BUSY.search(fault))
    if broken := tuple(gpu for gpu in faults if gpu not in empty + full):
        output = "\n".join(f"{gpu}: {faults[gpu]}" for gpu in broken)
        return _failure(f"The kernel did not run correctly on {', '.join(broken)}.", output, broken)
    if full:
        return untried("cuda_kernel", f"A job holds {', '.join(full)}, or its memory.")
    warning = f"In MIG mode with no instance, and so not tried: {', '.join(empty)}."
    if len(empty) == len(host.gpus):
        return skipped("cuda_kernel", warning)
    summary = f"A kernel built by {nvcc} gave the right sum on {len(host.gpus) - len(empty)} of {len(host.gpus)} GPUs."
    return passed("cuda_kernel", summary, warning=warning if empty else None, devices=empty)


def _compiler(host: Host) -> str | None:
    """The plan's nvcc, or else the one that the host's users get."""
    if host.wanted.requires("cuda"):
        return f"{host.wanted.get('cuda.home')}/bin/nvcc"
    # A service does not read the profile, and would get another nvcc than a job does.
    if home := host.survey.software.login_cuda:
        return f"{home}/bin/nvcc"
    toolkits = sorted(host.survey.software.toolkits, key=lambda toolkit: versions.age(toolkit.version), reverse=True)
    candidates = ("nvcc", "/usr/local/cuda/bin/nvcc", *(f"{toolkit.home}/bin/nvcc" for toolkit in toolkits))
    return next(filter(None, map(host.runner.which, candidates)), None)


def _folder_for_programs() -> str | None:
    """Hardened hosts mount /tmp with noexec."""
    folders = (tempfile.gettempdir(), "/var/tmp", os.path.expanduser("~"))
    writable = (folder for folder in folders if os.access(folder, os.W_OK))
    return next((folder for folder in writable if not os.statvfs(folder).f_flag & os.ST_NOEXEC), None)


def _run(host: Host, program: str, uuid: str | None) -> str | None:
    """Return what went wrong. A fresh seed keeps stale GPU memory from giving the right answer."""
    if uuid is None:
        return "the driver does not offer this GPU"
    seed = secrets.randbelow(1 << 20) + 1
    result = host.runner.run([program, str(seed)], timeout=host.timeout, env={"CUDA_VISIBLE_DEVICES": uuid})
    if not result.ok:
        return _output(result)
    expected = f"result {sum(range(seed, seed + _THREADS))}"
    return None if expected in result.stdout.splitlines() else f"expected '{expected}', got '{result.output}'"


def _output(result: Result) -> str:
    return "stopped at its time limit" if result.timed_out else result.output or f"exit status {result.rc}"


def _failure(summary: str, output: str, devices: tuple[str, ...]) -> Check:
    cause, fix = "cuda_kernel_failed", "Start with any failed driver check. Then look for NVRM lines in dmesg."
    evidence = "\n".join(output.splitlines()[-_EVIDENCE_LINES:])
    failure = failed("cuda_kernel", summary, cause=cause, fix=fix, evidence=evidence, devices=devices)
    return explained(failure, output)
