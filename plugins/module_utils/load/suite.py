"""The tests under load inside one host, and whether the host may be given them."""

from __future__ import annotations

import fcntl
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from ..results.acceptance import HOST_TESTS
from ..results.checks import Check, not_applicable, untried
from ..verify import standing, suite
from ..verify.grades import grade_of
from ..verify.host import NEEDS_LIVE_HOST, Host
from . import dcgm, full_load, host_copies, imex, memory, peer_copies
from .rig import Rig
from .terms import Terms

# The parts of the time that each test gets.
_SHARES = {full_load.ID: 10, memory.ID: 5, host_copies.ID: 2, peer_copies.ID: 3}
# A GPU that fails one of these may hang under load, and what its maker asks for would be lost with the reboot.
_MUST_NOT_FAIL = ("driver_bound", "driver_versions", "gpu_health", "driver_answers", "fabric_manager")


def run(host: Host, terms: Terms, state: Path) -> standing.Checks:
    """One result for each of HOST_TESTS. `state` is the folder in which the host keeps what it found in this boot."""
    return standing.settle_load([check.to_dict() for check in _run(host, terms, state)], state)


def _run(host: Host, terms: Terms, state: Path) -> list[Check]:
    if not host.gpus:
        return [not_applicable(test, "There is no GPU.") for test in HOST_TESTS]
    state.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (state / "load.lock").open("w") as lock:
        reason = terms.refusal or _why_in_use(host, terms) or _why_unfit(host)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            reason = "Another acceptance is loading this host."
        if reason:
            return [untried(test, reason) for test in HOST_TESTS]
        rig = Rig(host)
        return [_attempt(name, test) for name, test in tests(rig, terms).items()]


def tests(rig: Rig, terms: Terms) -> dict[str, Callable[[], Check]]:
    """The full load comes first: a wave then starts with it, and the memory is tested while it is warm."""
    shares = {name: share for name, share in _SHARES.items() if name != peer_copies.ID or rig.gpus[1:]}
    seconds = {name: terms.seconds * shares.get(name, 0) / sum(shares.values()) for name in _SHARES}
    return {
        full_load.ID: partial(full_load.check, rig, seconds[full_load.ID]),
        memory.ID: partial(memory.check, rig, seconds[memory.ID], memory.errors(rig.host.runner)),
        host_copies.ID: partial(host_copies.check, rig, seconds[host_copies.ID]),
        peer_copies.ID: partial(peer_copies.check, rig, seconds[peer_copies.ID]),
        imex.ID: partial(imex.check, rig),
        dcgm.ID: partial(dcgm.check, rig, terms.dcgm_level),
    }


def _attempt(name: str, test: Callable[[], Check]) -> Check:
    try:
        check = test()
    except Exception as error:  # One test's bug must not cost the others' results.
        check = suite.crashed(name, error)
    return replace(check, grade=grade_of(name, check.cause)) if check.status == "fail" else check


def _why_in_use(host: Host, terms: Terms) -> str | None:
    activity = host.survey.activity
    if not host.survey.live:
        return NEEDS_LIVE_HOST
    if host.passive:
        return "verify_passive is set, so no test puts work on a GPU or a NIC."
    if activity.gpu_jobs:
        return (
            f"The host is left out, because {activity.gpu_jobs[0]} is using its GPUs. "
            "If that process is not a job, name it in gpudirect_idle_processes."
        )
    work = [*activity.schedulers, *(kind for kind in ("guests", "containers") if getattr(activity, kind))]
    if work and not terms.drained:
        return (
            f"The host is left out, because it runs {' and '.join(work)}. "
            f"Drain it, and run again with {terms.how_to_say_drained}."
        )
    return None


def _why_unfit(host: Host) -> str | None:
    checks = suite.run(host, [entry for entry in suite.READINGS if entry.id in _MUST_NOT_FAIL])
    if faults := [check.id for check in checks if check.grade == "now"]:
        return f"The host is not loaded, because it fails the check {faults[0]} while it is idle."
    for gpu in (gpu.address for gpu in host.gpus):
        if gpu not in host.listing.rows:
            return f"nvidia-smi does not list {gpu}."
        if gpu in host.in_mig_mode:
            return f"{gpu} is in MIG mode, in which no program can test all of it. Turn MIG off for the acceptance."
    return None
