"""Tells of every driver pod that a run would restart, and stops the run where that would end a job."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ...inputs import values
from ...inputs.variables import REBOOT, optional
from ...report.names import some
from ..api import jobs
from ..api.objects import Object, changed_paths, dig, labels_of
from ..context import Context

_TERM = r"[\w./-]+(=[\w.-]*)?"
WAIT_FOR = optional(
    "gpudirect_wait_for_pods",
    values.matching(rf"{_TERM}(,{_TERM})*", "a selector of labels such as app=train, or batch.kubernetes.io/job-name"),
)

# For each node, the upgradePolicy under which its driver restarts. None where nothing paces that.
Restarts = Mapping[str, Object | None]


def pacing(ctx: Context) -> Object:
    """The part of an upgradePolicy that holds each node's turn until the named pods have ended there."""
    selector = ctx.settings[WAIT_FOR]
    return {"waitForCompletion": {"podSelector": selector, "timeoutSeconds": 0}} if selector else {}


def template_changes(before: Object, after: Object, driver: str, *sections: str) -> list[str]:
    """What would make the pods of the section `driver` outdated, or set an upgrade of outdated ones going."""
    upgrades = f"{driver}.upgradePolicy."
    return [
        path
        for path in changed_paths(before, after, driver, *sections)
        if not path.startswith(upgrades)
        or path == f"{upgrades}safeLoad"
        or (path == f"{upgrades}autoUpgrade" and dig(after, path))
    ]


def guard(ctx: Context, action: str, why: Sequence[str], restarts: Restarts, running: jobs.Jobs, ways: str) -> None:
    """`action` is as in "restarts the GPU driver". `ways` are those on, besides waiting and consent."""
    if not restarts or ctx.render_only:
        return
    reason = f" ({some(why, 4)})" if why else ""
    hit = {
        node: pods
        for node, policy in restarts.items()
        if (pods := [pod for pod in running.get(node, []) if not _is_waited_for(pod, policy)])
    }
    if not hit:
        if why:
            ctx.warn("driver_restarts", f"This run {action} on {some(list(restarts))}{reason}. That ends no job.")
        return
    names = jobs.named(pod for each in hit.values() for pod in each)
    said = f"This run {action} on {some(list(restarts))}{reason}. On {some(list(hit))} that would disturb {names}."
    if ctx.settings[REBOOT] == "force":
        ctx.warn("driver_restarts", f"{said} It goes on, since {REBOOT.name} is force.")
    else:
        ctx.block("node_busy", f"{said} Wait for those pods to end. {ways}Or set {REBOOT.name}=force to go on anyway.")


def paced_way(detail: str = "") -> str:
    return (
        f"Or set {WAIT_FOR.name} to a label that they have: the operator then takes one node at a time, when its pods "
        f"have ended{detail}. "
    )


def _is_waited_for(pod: Object, policy: Object | None) -> bool:
    selector, labels = dig(policy, "waitForCompletion.podSelector", ""), labels_of(pod)
    terms = (term.strip().partition("=") for term in selector.split(","))
    matches = all(labels.get(key) == value if equals else key in labels for key, equals, value in terms)
    return matches and not dig(policy, "waitForCompletion.timeoutSeconds")
