"""Turns what the waits recorded into the hosts of a report, one for each node."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ....module_utils.checks import skipped
from . import bandwidth, gpu
from .verdict import CLUSTER, Verdict

# The checks that make a GPU do work.
PROOFS = (gpu.CUDA, bandwidth.CHECK)
_NOT_TESTED = skipped(bandwidth.CHECK, "No data was moved. bandwidth_test_enabled=true does that.")

Nodes = Mapping[str, Mapping[str, Any]]


def record(verdict: Verdict, judge: str) -> dict[str, Any]:
    """By node, check id and judge, so that a later look replaces only its own earlier one when the two are merged."""
    return {
        node: {
            "checks": {check.id: check.to_dict() for check in checks},
            "pending": [verdict.pending[node]] if node in verdict.pending else [],
            "pending_by_judge": {judge: verdict.pending.get(node, "")},
        }
        for node, checks in verdict.checks.items()
    }


def hosts(nodes: Nodes, failures: Sequence[Mapping[str, Any]], warnings: Sequence[Any]) -> dict[str, Any]:
    entries: dict[str, dict[str, Any]] = {}
    for name, node in nodes.items():
        checks = dict(node["checks"])
        if any(check["status"] == "pass" for check in checks.values()) and name != CLUSTER:
            checks = {bandwidth.CHECK: _NOT_TESTED.to_dict()} | checks
        # Data that moved settles what the pods could not show.
        if checks.get(bandwidth.CHECK, {}).get("status") == "pass" and checks.get(gpu.PATH, {}).get("status") == "skip":
            del checks[gpu.PATH]
        pending = list(dict.fromkeys(filter(None, node["pending_by_judge"].values())))
        entries[name] = {"gpudirect_checks": list(checks.values()), "gpudirect_pending": pending}
    if failures or not entries:
        entries.setdefault(CLUSTER, {})["gpudirect_failures"] = list(failures)
    return {name: {**entry, "gpudirect_plan": {"warnings": list(warnings)}} for name, entry in entries.items()}
