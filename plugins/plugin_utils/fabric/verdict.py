"""Turns a host's transfers into its checks and its rows of the report."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

from ...module_utils.diagnosis.engine import fix_for
from ...module_utils.loopback import causes
from ...module_utils.results.checks import Check, Figure, failed, not_applicable, passed, skipped
from ..inputs.findings import some
from . import signs
from .faults import DIRECTIONS, Fault, crowding, faults, floor, is_tested, of_rail, only_in_a_crowd
from .model import Node, Transfer

NETWORK, GPUDIRECT = "fabric_network", "fabric"
_LOOPBACK = "This host had no partner on its network, so it sent data only to itself. That tests no cable or switch."
_SLOW = {
    "network": (
        "The network is too slow, with host memory too",
        "network_slow",
        "Check the cable and the switch port, the MTU, and on RoCE flow control (PFC and ECN).",
    ),
    "gpudirect": (
        "Transfers of host memory are fast, but those of GPU memory are too slow",
        "gpudirect_slow",
        "Run verify.yml: ACS on the path, a translating IOMMU or a narrow PCIe link is the usual cause.",
    ),
    "gpu_to_gpu": (
        "Transfers between each GPU and host memory are fast, but those from GPU to GPU are too slow",
        "gpudirect_slow",
        "Run verify.yml on both hosts, and compare their NIC firmware and its PCIe settings.",
    ),
    "crowded": (
        "Each rail is fast alone, but too slow while all rails move data",
        "rails_slow_together",
        "Run verify.yml: ACS sends all rails through one PCIe uplink. Then look at the cards' temperatures.",
    ),
}
# Nothing between two EFAs is the user's but their security groups and their placement.
_EFA_FIXES = {
    **dict.fromkeys(("gpudirect_slow", "rails_slow_together"), f"Run verify.yml. {causes.NEW_HARDWARE}"),
    "network_slow": f"Launch the instances in one cluster placement group. {causes.NEW_HARDWARE}",
    "fabric_unreachable": "Give all EFAs one security group that allows all traffic from and to itself, inbound and "
    "outbound, and launch the instances in one Availability Zone.",
    "gpu_memory_not_registrable": causes.EFA_FIXES["gpu_memory_not_registrable"],
}
_NOT_ALONE = "A rail was too slow while all rails moved data, and no partner was left to try it alone with."


def checks(node: Node) -> list[Check]:
    return [
        check.with_figures(_figures(node)) if check.id == GPUDIRECT and check.status != "skip" else check
        for check in _checks(node)
    ]


def _checks(node: Node) -> list[Check]:
    obstacle = node.obstacle or {}
    if obstacle.get("cause"):
        return [failed(NETWORK, obstacle["summary"], cause=obstacle["cause"], fix=obstacle["fix"])]
    if obstacle and not (node.rails or node.unconnected):
        skip = not_applicable if node.ruled_out else skipped
        return [skip(check, obstacle["summary"]) for check in (NETWORK, GPUDIRECT)]
    found = faults(node)
    # With no retest, a fault cannot be told from its partner's.
    if node.busy and not node.unconnected and (found or not is_tested(node)):
        return [skipped(check, node.busy) for check in (NETWORK, GPUDIRECT)]
    unsure = [only_in_a_crowd(node, fault) and any(each.gbps for each in fault.transfers) for fault in found]
    if unsure and all(unsure) and not node.unconnected:
        return [skipped(check, _NOT_ALONE) for check in (NETWORK, GPUDIRECT)]
    network = _network(node, [fault for fault in found if fault.kind == "network"])
    if obstacle:
        return [network, (not_applicable if node.without_gpudirect else skipped)(GPUDIRECT, obstacle["summary"])]
    if gpu_faults := [fault for fault in found if fault.kind != "network"]:
        return [network, _failure(GPUDIRECT, node, gpu_faults)]
    if network.status != "pass":
        reason = (
            network.summary if network.status == "skip" else "GPUDirect RDMA cannot be judged until the network works."
        )
        return [network, skipped(GPUDIRECT, reason)]
    return [network, _success(node)]


def _success(node: Node) -> Check:
    way = node.kind.name_of(node.memory)
    summary = f"GPU memory crossed the network both ways on every rail, by {way}, at {_range(node, 'gpu')}."
    if not node.kind.rated:
        summary += f" No rate is known that an {node.kind} must reach, so the rails were compared with each other."
    through_cpu = [rail for rail in node.rails if not rail.share]
    paths = ", ".join(f"{rail} ({rail.path or 'unknown'})" for rail in through_cpu)
    warnings = []
    if through_cpu:
        warnings.append(
            f"These paths are not under one PCIe switch, so they may be slow, and their pass mark is low: {paths}."
        )
    if crowded := crowding(node):
        warnings.append(
            f"{_SLOW['crowded'][0]}: {some([_describe(fault) for fault in crowded], 2)}. The rails may share a link "
            "that this host cannot see, such as a leaf's uplink or a hypervisor's PCIe switch."
        )
    devices = tuple(dict.fromkeys(rail.gpu for rail in (*through_cpu, *(fault.rail for fault in crowded))))
    return passed(GPUDIRECT, summary, warning=" ".join(warnings) or None, devices=devices)


def _figures(node: Node) -> Iterator[Figure]:
    """The best rate of GPU memory on each rail. For one that fails only beside the others, it is the rate there."""
    crowded = {(fault.rail, fault.direction): fault.transfers for fault in faults(node) if fault.kind == "crowded"}
    for rail, direction in product(node.rails, DIRECTIONS):
        fitting = [each for each in of_rail(node, rail, direction) if _memory(each, direction) == "gpu"]
        if best := max(crowded.get((rail, direction), fitting), key=lambda each: each.gbps or 0, default=None):
            yield Figure(
                part=f"{rail.gpu} -> {rail.key}" if direction == "send" else f"{rail.key} -> {rail.gpu}",
                what=f"GPU memory {'to' if direction == 'send' else 'from'} another host",
                value=best.gbps,
                unit="Gb/s",
                mark=round(floor(node, best, direction), 2) or None,
                group=f"{rail.link_layer}, {best.ceiling_gbps:g} Gb/s, {rail.path}" if best.ceiling_gbps else None,
            )


def bandwidth(node: Node) -> list[dict[str, Any]]:
    """The best transfer of each rail, direction and kind of memory."""
    rows, faulty = [], {(fault.rail, fault.direction) for fault in faults(node)}
    for rail in node.rails:
        for direction in DIRECTIONS:
            for memory in ("gpu", "host"):
                fitting = [each for each in of_rail(node, rail, direction) if _memory(each, direction) == memory]
                if best := max(fitting, key=lambda each: each.gbps or 0, default=None):
                    mark = round(floor(node, best, direction), 2) or None
                    # All rails at once may outrun host memory. That is no fault where GPU memory proves the wire.
                    short = memory == "host" and best.crowded and (best.gbps or 0) < (mark or 0)
                    excused = short and (rail, direction) not in faulty
                    rows.append(
                        {
                            "gpu": rail.gpu,
                            "nic": rail.nic,
                            "path": rail.path,
                            "peer": best.ends(direction)[1].host,
                            "direction": direction,
                            "memory": memory,
                            "gbps": best.gbps or 0,
                            "ceiling_gbps": best.ceiling_gbps,
                            "floor_gbps": None if excused else mark,
                        }
                    )
    return rows


def _memory(transfer: Transfer, direction: str) -> str | None:
    own, other = transfer.ends(direction)
    return "gpu" if own.on_gpu else None if other.on_gpu else "host"


def _range(node: Node, memory: str) -> str:
    return span([row["gbps"] for row in bandwidth(node) if row["memory"] == memory])


def span(rates: Sequence[float]) -> str:
    return " to ".join(dict.fromkeys(f"{rate:g}" for rate in (min(rates), max(rates)))) + " Gb/s"


def _network(node: Node, found: list[Fault]) -> Check:
    if node.unconnected:
        summary = f"No RDMA port is up for {', '.join(node.unconnected)}."
        cause = "rdma_port_down"
        return failed(NETWORK, summary, cause=cause, fix=fix_for(cause), devices=tuple(node.unconnected))
    if found:
        return _failure(NETWORK, node, found)
    if not is_tested(node):
        return skipped(NETWORK, "No partner was left to test it with.")
    if not node.partners:
        return skipped(NETWORK, _LOOPBACK)
    unrated = sorted({rail.device for rail in node.rails if not rail.ceiling_gbps})
    noticed, _fix = signs.explain([sign for each in node.transfers for sign in each.signs if sign.kind in signs.SET_UP])
    warnings = [f"The rate of {', '.join(unrated)} is unknown."] if unrated else []
    if noticed:
        warnings.append(noticed)
    return passed(
        NETWORK,
        f"Host memory crossed the network both ways with {', '.join(sorted(node.partners))}, at "
        f"{_range(node, 'host')}.",
        warning=" ".join(warnings) or None,
    )


def _failure(check: str, node: Node, found: list[Fault]) -> Check:
    shown = [each for fault in found for each in fault.transfers]
    headline, cause, fix = _SLOW[found[0].kind]
    broken = [each for each in shown if each.gbps is None]
    if all(each.gbps is None for each in found[0].transfers):
        headline = "No data moved" if check == NETWORK else "Host memory works, but GPU memory does not"
        named = next((each.cause for each in found[0].transfers if each.cause), None)
        cause = named or ("fabric_unreachable" if check == NETWORK else "gpu_memory_not_registrable")
        fix = fix_for(cause)
    summary = f"{headline}: {'; '.join(map(_describe, found))}."
    seen = [sign for each in shown for sign in each.signs if check == NETWORK or sign.kind in signs.OF_THE_HOST]
    explanation, sharper = signs.explain(seen)
    summary = f"{summary} {explanation}".strip()
    # What perftest said of a transfer that failed outranks the counters, but not a path that was tried.
    if sharper and check == NETWORK and (cause == "network_slow" or any(sign.kind == "mtu" for sign in seen)):
        fix = sharper
    if node.kind.hosted:
        fix = _EFA_FIXES.get(cause, fix)
    if (check == NETWORK or found[0].kind == "crowded") and len(node.partners) == 1:
        summary += f" Without a third host, the fault could as well be in {min(node.partners)}."
    devices = [device for fault in found for device in (fault.rail.nic, fault.rail.gpu)[: 1 + (check == GPUDIRECT)]]
    evidence = "\n".join(list(dict.fromkeys(each.evidence for each in broken))[:2])
    return failed(check, summary, cause=cause, fix=fix, evidence=evidence, devices=tuple(dict.fromkeys(devices)))


def _describe(fault: Fault) -> str:
    peers = " and ".join(sorted({each.ends(fault.direction)[1].host for each in fault.transfers}))
    route = f"{fault.rail} {'to' if fault.direction == 'send' else 'from'} {peers}"
    if not (rates := [each.gbps for each in fault.transfers if each.gbps is not None]):
        return route
    return f"{route} ({max(rates):g} Gb/s against a pass mark of {fault.floor_gbps:.4g})"
