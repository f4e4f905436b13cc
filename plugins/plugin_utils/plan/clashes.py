"""The blockers that no single host's plan can see: an address that two hosts would get."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from ..inputs.findings import Finding

_MOST_NAMES = 4


def find(plans: Mapping[str, Mapping[str, Any] | None]) -> dict[str, list[dict[str, Any]]]:
    holders: dict[str, dict[str, None]] = defaultdict(dict)
    for name, plan in plans.items():
        for port in plan["rails"]["ports"] if plan and "rails" in plan["roles"] else ():
            holders[port["address"].partition("/")[0]][name] = None
    shared: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for address, names in holders.items():
        if len(names) > 1:
            shared[tuple(names)].append(address)
    found = defaultdict(list)
    for hosts, addresses in shared.items():
        who = ", ".join(hosts[:_MOST_NAMES]) + f" and {len(hosts) - _MOST_NAMES} more" * (len(hosts) > _MOST_NAMES)
        message = f"{who} would each get {addresses[0]}. Give every host its own rails_host_number or rails_addresses."
        for name in hosts:
            found[name].append(Finding("rails_address_twice", message, ("rails",)).to_dict())
    return dict(found)
