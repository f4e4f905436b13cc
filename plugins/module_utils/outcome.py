"""How one host ended, judged from what the run recorded about it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Literal

Status = Literal["failed", "unreachable", "pending", "unproven", "verified"]
# Worst first, which is the order in which they are shown.
STATUSES: tuple[Status, ...] = ("failed", "unreachable", "pending", "unproven", "verified")

# Checks that move data between a NIC and a GPU's memory.
PROOFS = ("rdma_loopback", "fabric")
# That of a cluster's node, which is opt-in, so that its row has to say whether it ran.
CLUSTER_PROOF = "bandwidth"


def judge(
    checks: Sequence[Mapping[str, Any]],
    *,
    pending: Sequence[str] = (),
    unreachable: str = "",
    dropped_out: bool = False,
    check_mode: bool = False,
    proofs: Sequence[str] = PROOFS,
) -> tuple[Status, str]:
    """Return the host's status, and the reason for it in a sentence or two."""
    if unreachable:
        return "unreachable", unreachable
    if failures := [check for check in checks if check["status"] not in ("pass", "skip")]:
        return "failed", " ".join(f"{check['id']}: {check['summary']}" for check in failures)
    if dropped_out:
        return "unreachable", "The host left the run early: its connection was lost, or a task failed with no rescue."
    if pending:
        return "pending", " ".join(pending)
    if check_mode:
        return "unproven", "Check mode proves nothing."
    if not checks:
        return "unproven", "No check ran."
    if proven := [check["id"] for check in checks if check["id"] in proofs and check["status"] == "pass"]:
        return "verified", f"Proven by {', '.join(proven)}."
    skipped = [f"{check['id']} was skipped: {check['summary']}" for check in checks if check["id"] in proofs]
    return "unproven", " ".join(skipped) or "No check failed, but no data was moved."
