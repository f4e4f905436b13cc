"""Checks of GPU-initiated RDMA: the driver's setting, and what an ordinary user's GPU may then do with each rail."""

from __future__ import annotations

from dataclasses import replace

from ..kernel import registry_keys
from ..kernel.registry_keys import FILE, OVERRIDE
from ..loopback import causes, doorbell, ordinary_user, verbs
from ..loopback.native import Failure
from ..loopback.proof import GPU, Attempt
from ..model.devices import MELLANOX
from ..rails.topology import Pair
from ..results.checks import Check, failed, passed, ruled_out, skipped, untried
from . import gpu_memory
from .host import IN_MIG_MODE, NEEDS_LIVE_HOST, Host

SETTING, DOORBELL = "peer_mapping", "gpu_doorbell"
_VARIABLE = "gpudirect_gpu_initiated"
_MIG = "MIG"
_RUN_SITE = (
    "Run site.yml with the same variables, which writes the driver's option and reboots the host if that is due. Where "
    "the GPU Operator loads the driver, run kubernetes.yml or openshift.yml, and let it restart the driver's pod."
)


def _wanted(host: Host) -> bool | None:
    wanted: bool | None = host.wanted.get("gpu_initiated.wanted")
    return wanted if host.wanted.holds("gpu_initiated") else None


def setting(host: Host) -> Check:
    wanted, is_on = _wanted(host), registry_keys.in_force(host.survey)
    state = f"The NVIDIA driver runs {'with' if is_on else 'without'} {OVERRIDE}"
    if wanted is None:
        return replace(skipped(SETTING, f"{_VARIABLE} is not set."), warning=_hidden_keys(host))
    if is_on is None:
        return untried(SETTING, "There is no /proc/driver/nvidia/params, so the driver's options are not known.")
    if is_on != wanted:
        summary = f"{state}, although {_VARIABLE} is {str(wanted).lower()}."
        return failed(SETTING, summary, cause="peer_mapping_not_as_planned", fix=_RUN_SITE)
    # A captured tree may lack the files.
    if host.answers and bool(registry_keys.lifted_by(registry_keys.at_next_boot(host.survey))) != wanted:
        summary = f"{state}, but its options on disk would start it {'without' if wanted else 'with'} that."
        return failed(SETTING, summary, cause="peer_mapping_lost", fix=_RUN_SITE)
    who = "every user" if is_on else "only root"
    return passed(SETTING, f"{state}, so {who} may map a NIC's doorbell into a GPU.", warning=_hidden_keys(host))


def _hidden_keys(host: Host) -> str | None:
    found = registry_keys.at_next_boot(host.survey)
    due = registry_keys.with_override(registry_keys.of_others(found))
    if not found or found[-1].place != FILE or found[-1].keys == due:
        return None
    return (
        f"Another file's {registry_keys.DWORDS} has changed since {FILE} repeated it. The driver gets "
        f"{registry_keys.joined(found[-1].keys)} and should get {registry_keys.joined(due)}. Run site.yml to merge "
        "the two."
    )


def why_off(host: Host) -> str | None:
    if not _wanted(host):
        return f"This check runs only with {_VARIABLE}=true, which lets ordinary users' GPUs ring a NIC's doorbell."
    return why_no_rail(host)


def why_no_rail(host: Host) -> str | None:
    if reason := gpu_memory.why_no_rdma(host):
        return reason
    return None if _pairs(host) else "No GPU has a ConnectX or BlueField rail, and only those can be probed."


def _pairs(host: Host) -> list[Pair]:
    """A port need not be up, since nothing is sent."""
    cards = {nic.address for nic in host.nics if nic.vendor == MELLANOX}
    return [pair for pair in host.pairs if pair.nic in cards]


def doorbells(host: Host) -> Check:
    if not host.survey.live:
        return ruled_out(DOORBELL, NEEDS_LIVE_HOST)
    results = {pair: _probe(host, pair) for pair in _pairs(host)}
    failures = {pair: each for pair, each in results.items() if isinstance(each, Failure)}
    evidence = "\n".join(f"{pair.name}: {_describe(each)}" for pair, each in results.items())
    if faults := {pair: each for pair, each in failures.items() if not _excuse(each)}:
        return replace(_failure(host, faults, len(results)), evidence=evidence)
    if failures or not results:
        reasons = (f"Not tried on {pair.name}: {_excuse(each)}" for pair, each in failures.items())
        return replace(untried(DOORBELL, " ".join(reasons) or "No idle GPU has such a rail."), evidence=evidence)
    count = "the one pair" if len(results) == 1 else f"all {len(results)} pairs"
    summary = (
        f"On {count}, an ordinary user mapped the NIC's doorbell into the GPU, and put a queue in GPU memory by "
        f"{' and '.join(dict.fromkeys(map(str, results.values())))}. No doorbell was rung, so this moved no data."
    )
    return passed(DOORBELL, summary, evidence=evidence)


def _probe(host: Host, pair: Pair) -> str | Failure:
    if pair.gpu in host.in_mig_mode:
        return Failure(_MIG, IN_MIG_MODE)
    return doorbell.probe(pair, host.for_cuda(pair.gpu), host.timeout)


def _describe(result: str | Failure) -> str:
    return f"{result.step}: {result.detail}" if isinstance(result, Failure) else f"mapped, and a queue by {result}"


def _excuse(failure: Failure) -> str | None:
    """Why it says nothing about what users may do."""
    if failure.step == doorbell.NOT_MLX5:
        return f"{failure.detail}, so it has no doorbell to map."
    if failure.step == ordinary_user.STEP:
        return f"The check could not give up root's rights ({failure.detail}), and as root it would pass falsely."
    attempt = Attempt(GPU, failure)
    return failure.detail if failure.step == _MIG else causes.occupied(attempt) or causes.impossible(attempt)


def _failure(host: Host, faults: dict[Pair, Failure], tried: int) -> Check:
    pair, first = next(iter(faults.items()))
    what, cause, fix = _explain(host, first)
    more = f" {len(faults) - 1} more of the {tried} pairs failed." if len(faults) > 1 else ""
    summary = f"On {pair.name}, an ordinary user cannot {what} ({_describe(first)}).{more}"
    devices = tuple(dict.fromkeys(device for each in faults for device in (each.gpu, each.nic)))
    return failed(DOORBELL, summary, cause=cause, fix=fix, devices=devices)


def _explain(host: Host, failure: Failure) -> tuple[str, str, str]:
    """What the user cannot do, the cause and the fix."""
    if failure.step == doorbell.QUEUE:
        fix = (
            "The NIC took GPU memory neither by DMA-BUF nor by nvidia-peermem. For queues, DMA-BUF needs Linux 6.1 "
            "and rdma-core 44. Upgrade those, or run site.yml with gpudirect_rdma_path=peermem."
        )
        return "put the NIC's queue in GPU memory", "gpu_queue_refused", fix
    what = "map the NIC's doorbell into the GPU"
    if failure.cuda == doorbell.NOT_PERMITTED and not registry_keys.in_force(host.survey):
        return f"{what}, since the driver runs without {OVERRIDE}", "peer_mapping_not_as_planned", _RUN_SITE
    if failure.library == verbs.MLX5:
        fix = f"Install {verbs.MLX5}. It is in ibverbs-providers, and on Enterprise Linux in libibverbs."
    elif failure.step == doorbell.MAP:
        fix = "The GPU's driver refuses to map this NIC's registers. Its NVRM lines in dmesg say why."
    elif failure.step.startswith(("mlx5dv", "ibv")):
        fix = "Check that users may read and write /dev/infiniband/uverbs*, and that the NIC's firmware offers DevX."
    else:
        fix = "Check that a user other than root can run a CUDA program, and may read and write /dev/nvidia*."
    return what, "doorbell_not_mappable", fix
