"""Starts a container as an RDMA job would, and asks it what it can reach."""

from __future__ import annotations

import re
import secrets
import tempfile
from pathlib import Path

from ..base import selinux
from ..base.commands import Result
from ..containers import image, survey
from ..hardware import nccl
from ..model.containers import SERVICE, SPECS
from ..results.checks import Check, failed, passed, skipped
from .host import NEEDS_LIVE_HOST, Host, addresses, explained

ID = "container_gpu"

_DOCKER_WITH_CDI = 25
_RUN_AGAIN = "Run site.yml with container_toolkit_enabled=true."
_CAUSES = ("container_toolkit_missing", "cdi_device_unresolvable", "container_lost_gpu_access")
# The image has no program but the shell. A node is opened, since a cgroup may deny one that is there.
_SCRIPT = """
nvidia-smi -L
for path; do
    case $path in /dev/*) [ -c "$path" ] && true <"$path" ;; *) [ -r "$path" ] ;; esac && echo "has $path"
done
echo "memlock $(ulimit -l)"
"""


def why_off(host: Host) -> str | None:
    on = host.wanted.get("container_toolkit.enabled") or SERVICE in host.survey.software.boot_services
    return None if on else "The role container_toolkit is off."


def check(host: Host) -> Check:
    if not host.survey.live:
        return skipped(ID, NEEDS_LIVE_HOST)
    if host.survey.containers.gpu_operator:
        return skipped(ID, "The GPU Operator manages this node's containers.")
    if stale := host.survey.containers.stale_specs:
        summary = f"The CDI specification is missing or out of date: {', '.join(SPECS[kind] for kind in stale)}."
        return failed(ID, summary, cause="cdi_device_unresolvable", fix=_RUN_AGAIN)
    commands, untried = _commands(host)
    if not (commands and host.gpus):
        return skipped(ID, untried or "There is no GPU, or neither Docker nor Podman is installed.")
    for command in commands:
        if fault := _fault(host, command):
            return fault
    engines = " and ".join(command[0] for command in commands)
    summary = f"A container of {engines} sees every GPU{' and rail' if host.pairs else ''}, and may lock memory."
    return passed(ID, summary, evidence="\n".join(f"{' '.join(each)} IMAGE" for each in commands), warning=untried)


def _commands(host: Host) -> tuple[list[list[str]], str | None]:
    """How each engine starts a job, and why one cannot be tried."""
    names = [f"nvidia.com/{kind}=all" for kind, marks in survey.spec_marks(host.tree).items() if marks or kind == "gpu"]
    devices = [f"--device={name}" for name in names]
    # RoCE needs the ports' network interfaces.
    rest = ["--network=host", "--ulimit=memlock=-1:-1", "--shm-size=1g"]
    if host.tree.exists(nccl.SETTINGS):
        rest.append(f"--volume={nccl.SETTINGS}:{nccl.SETTINGS}:ro")
    # SELinux's policy keeps containers from these devices.
    if host.tree.text(selinux.ENFORCE) == "1":
        rest.append("--security-opt=label=disable")
    commands = [["podman", "run", "--rm", *devices, *rest]] if host.runner.which("podman") else []
    docker = next((engine for engine in host.survey.containers.engines if engine.name == "docker"), None)
    if docker is None:
        return commands, None
    if docker.restart_due:
        return commands, "Docker was not tried: it has yet to be restarted with its new settings."
    asked = survey.daemon(host.tree, "docker") and host.runner.run(
        ["docker", "version", "--format={{.Server.Version}}"]
    )
    if not (asked and (major := re.match(r"\d+", asked.stdout))):
        return commands, "Docker was not tried: it is not running."
    if int(major[0]) < _DOCKER_WITH_CDI:
        devices = ["--runtime=nvidia", f"--env=NVIDIA_VISIBLE_DEVICES={','.join(names)}"]
    return [["docker", "run", "--rm", *devices, *rest], *commands], None


def _fault(host: Host, command: list[str]) -> Check | None:
    needs = _needs(host)
    result = _run(host, command, list(needs))
    start = f"A container of {command[0]}"
    if not (limit := re.search(r"(?m)^memlock (\w+)", result.stdout)):
        summary = f"{start} did not {'end in time' if result.timed_out else 'run'}."
        fix = f"Try it by hand: {' '.join(command)} IMAGE nvidia-smi"
        return explained(
            failed(ID, summary, cause="container_failed", fix=fix, evidence=result.output[-2000:]),
            result.output,
            _CAUSES,
        )
    gpus = tuple(gpu for gpu in addresses(host.gpus) if f"(UUID: {host.uuids.get(gpu)})" not in result.stdout)
    others = [what for path, what in needs.items() if f"has {path}" not in result.stdout.splitlines()]
    if lacking := list(dict.fromkeys([*(f"the GPU {gpu}" for gpu in gpus), *others])):
        fix = f"Run `systemctl restart gpudirect-{SERVICE}`, which writes the CDI specifications again."
        summary = f"{start} cannot use {', '.join(lacking)}."
        return failed(
            ID, summary, cause="container_lacks_device", fix=fix, evidence=result.output[-2000:], devices=gpus
        )
    if limit[1] != "unlimited":
        fix = "Set LimitMEMLOCK=infinity in the container engine's systemd unit."
        return failed(ID, f"{start} may lock only {limit[1]} KiB.", cause="memlock_limit", fix=fix)
    return None


def _needs(host: Host) -> dict[str, str]:
    """Each path that a job opens, with what it is."""
    folder = "/sys/class/infiniband_verbs"
    nodes = {host.tree.text(f"{folder}/{name}/ibdev"): name for name in host.tree.names(folder, "uverbs*")}
    needs = {"/dev/gdrdrv": "GDRCopy"} if host.tree.exists("/dev/gdrdrv") else {}
    for device in filter(None, (pair.rdma_device for pair in host.pairs)):
        paths = (f"/dev/infiniband/{nodes.get(device)}", f"/sys/class/infiniband/{device}/node_type")
        needs |= dict.fromkeys(paths, f"the rail {device}")
    return needs


def _run(host: Host, command: list[str], paths: list[str]) -> Result:
    engine, name = command[0], f"gpudirect-check-{secrets.token_hex(4)}"
    try:
        with tempfile.TemporaryDirectory(prefix="gpudirect-") as folder:
            image.write(host.runner, archive := Path(folder, "image.tar"))
            made = host.runner.run([engine, "import", str(archive), f"localhost/{name}"], timeout=host.timeout)
        job = [f"--name={name}", "--pull=never", f"localhost/{name}", "/bin/sh", "-c", _SCRIPT, "sh", *paths]
        return host.runner.run([*command, *job], timeout=host.timeout) if made.ok else made
    finally:
        host.runner.run([engine, "rm", "--force", name])
        host.runner.run([engine, "rmi", "--force", f"localhost/{name}"])
