"""The fleet as hosts against rails. A bad host is a row, and a bad rail or switch a column or a part of one."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .document import Hosts
from .names import natural


def grid(hosts: Hosts) -> dict[str, list[dict[str, Any] | None]]:
    """In the order of the names, which usually keeps a switch's hosts together. Empty if nothing was measured."""
    rows = {name: _cells(hosts[name]) for name in sorted(hosts, key=natural)}
    width = max(map(len, rows.values()), default=0)
    measured = any(cell for cells in rows.values() for cell in cells)
    return {name: cells + [None] * (width - len(cells)) for name, cells in rows.items()} if measured else {}


def _cells(host: Mapping[str, Any]) -> list[dict[str, Any] | None]:
    rails: dict[tuple[str, str], list[Mapping[str, Any]]] = {}
    for row in host["bandwidth"]:
        rails.setdefault((row.get("gpu") or "", row.get("nic") or ""), []).append(row)
    # A rail's own ceiling sinks with its PCIe link, and would leave such a rail green.
    ceiling = max((row.get("ceiling_gbps") or 0 for row in host["bandwidth"]), default=0)
    return [_cell(rows, ceiling) for rows in rails.values()]


def _cell(rows: list[Mapping[str, Any]], ceiling: float) -> dict[str, Any]:
    """The slower direction, with GPU memory where that was tested."""
    worst = min([row for row in rows if row.get("memory") == "gpu"] or rows, key=lambda row: row.get("gbps") or 0)
    gbps = worst.get("gbps") or 0
    slow = not gbps or gbps < (worst.get("floor_gbps") or 0)
    return {
        "text": f"{gbps:.0f}" if gbps >= 10 else f"{gbps:.2g}",
        "share": min(round(100 * gbps / ceiling), 100) if ceiling else None,
        "slow": slow,
        "title": " ".join(str(worst[key]) for key in ("gpu", "nic", "direction", "peer") if worst.get(key)),
    }
