"""The plan in a few lines, for the terminal."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .registry import COMPONENTS

_IN_TURN = {
    "replaces": "{}, in this host's turn",
    "bounces": "down for a moment in this host's turn, because {}",
    "restarts": "{}, with containers running, in this host's turn",
}


def summarise(plan: Mapping[str, Any]) -> dict[str, Any]:
    if plan["blockers"]:
        # Its other choices were made only to find the remaining blockers.
        return {"blocked": ", ".join(dict.fromkeys(each["id"] for each in plan["blockers"]))}
    driver, reboot = plan["driver"], plan["reboot"]
    sections = [plan[role] for role in COMPONENTS if plan[role]["enabled"]]
    summary: dict[str, Any] = {
        "driver": f"{driver['flavor']} {driver['version'] or driver['branch']}. {driver['reason']}",
        "cuda": f"{plan['cuda']['version']}. {plan['cuda']['reason']}",
        "rdma_path": f"{plan['rdma_path']}. {plan['rdma_reason']}",
        "kernel": " ".join(filter(None, [plan["kernel"], *plan["kernel_args"]])),
        "reboot": reboot["pending"]
        or (f"once, because {'; '.join(reboot['reasons'])}" if reboot["needed"] else "none"),
    }
    for kind, words in _IN_TURN.items():
        if whats := plan["rollout"][kind]:
            summary[kind] = words.format(" and ".join(whats))
    if plan["moves"]:
        summary["moves"] = [f"{move['what']} from {move['from']} to {move['to']}" for move in plan["moves"]]
    if plan["source_fixes"]:
        summary["source_fixes"] = [f"{fix['id']} in {fix['module']}. {fix['reason']}" for fix in plan["source_fixes"]]
    install, builds = ([item for section in sections for item in section.get(key, [])] for key in ("install", "builds"))
    for key, items in (("install", install), ("remove", plan["removes"]), ("builds", builds)):
        if items:
            summary[key] = ", ".join(dict.fromkeys(items))
    if packages := _moving_packages(plan["swap"]["packages"]):
        summary["packages"] = packages
    if plan["fetches"]:
        summary["fetches"] = plan["fetches"]
    return summary


def _moving_packages(packages: Mapping[str, Mapping[str, str]]) -> list[str]:
    alike: dict[tuple[str, str], list[str]] = {}
    for name, move in packages.items():
        alike.setdefault((move["from"], move["to"]), []).append(name)
    return [f"from {old} to {new}: {', '.join(names)}" for (old, new), names in alike.items()]
