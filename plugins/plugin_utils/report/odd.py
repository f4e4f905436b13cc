"""Finds the odd node out: a host that differs from most machines like it. A named version outranks a majority."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from .names import natural


def odd_nodes(hosts: Mapping[str, Mapping[str, Any]]) -> list[dict[str, Any]]:
    """One entry for each unusual value of a trait, rarest first. A value is usual if more than half have it."""
    seen: dict[tuple[str | None, str | None, str], dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for name in sorted(hosts, key=natural):
        host = hosts[name]
        for trait, value in host["traits"].items():
            if trait not in host["drifted"]:
                seen[host["gpu_model"], host["machine"], trait][value].append(name)
    found: list[dict[str, Any]] = []
    for (model, _machine, trait), by_value in seen.items():
        usual, compared = max(by_value, key=lambda value: len(by_value[value])), sum(map(len, by_value.values()))
        found += [
            {"trait": trait, "value": value, "hosts": names, "usual": usual, "gpu_model": model, "compared": compared}
            for value, names in by_value.items()
            if value != usual and len(by_value[usual]) * 2 > compared
        ]
    return sorted(found, key=lambda odd: len(odd["hosts"]))
