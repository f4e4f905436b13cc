"""The check of the links: the errors that each counted during the transfers, named by both of its ends."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from ...module_utils.network.counters import DROPS, FAILS_ABOVE, FULL, WARNS_ABOVE
from ...module_utils.network.subnet import Link, Port
from ...module_utils.results.checks import LINKS, Check, failed, not_applicable, passed, untried
from ...module_utils.verify.packets import not_run
from .model import GpuPort, Node
from .settings import SPINES
from .signs import Snapshots, rises
from .switches import Switches, leaf_guids

_HOUR = 3600
_FAILS_ABOVE = {DROPS: 0, **FAILS_ABOVE}
# ethtool's names for the same things.
_ETHERNET = {"rx_crc_errors_phy": "rx_crc_errors", "rx_symbol_err_phy": "symbol_error", "link_down_events_phy": DROPS}
_JUDGED = {*_FAILS_ABOVE, *WARNS_ABOVE, *_ETHERNET}
_FIX = "Clean and reseat that cable at both ends, or replace it and its transceivers. Then run the test again."
_UNASKED = (
    f"Reading them needs infiniband-diags, a subnet manager and any management key. {SPINES.name}=false leaves them "
    "out, but accept.yml then accepts no host."
)

Weight = Literal["fails", "unknown", "warns"]


@dataclass(frozen=True)
class Readings:
    """The subnets before and after the transfers, and what the programs said if they could not be read."""

    before: Switches
    after: Switches
    seconds: float
    complaint: str = ""


@dataclass(frozen=True)
class _Finding:
    weight: Weight
    text: str
    nic: str | None = None


def with_errors(node: Node, before: Snapshots, after: Snapshots) -> Node:
    """Add what the host's own ports counted between those two readings."""
    errors = dict(node.errors)
    for port, risen in rises(before, after).items():
        so_far = errors.get(port, {})
        errors[port] = so_far | {
            name: so_far.get(name, 0) + risen.get(name, 0) for name in _JUDGED & after[port].keys()
        }
    return replace(node, errors=errors)


def checks(nodes: Sequence[Node], readings: Readings) -> dict[str, Check]:
    ours = leaf_guids(nodes)
    above: dict[str, list[_Finding]] = defaultdict(list)
    usual = _usual_rates(readings.before)
    for trunk in readings.before.trunks:
        if found := [*_of_link(trunk, readings), *_odd_rate(trunk, usual)]:
            for leaf in readings.before.served_by(trunk, ours):
                above[leaf] += found
    return {node.name: _check(node, readings, above) for node in nodes}


def _check(node: Node, readings: Readings, above: Mapping[str, list[_Finding]]) -> Check:
    if node.ruled_out:
        return not_applicable(LINKS, (node.obstacle or {})["summary"])
    if not node.transfers:
        return untried(LINKS, node.busy or "No transfer ran on this host.")
    rails = {rail.key: rail for rail in node.rails}.values()
    found = [finding for rail in rails for finding in _of_cable(node, rail, readings)]
    found += [finding for leaf in sorted(leaf_guids([node])) for finding in above.get(leaf, ())]
    fails, unknown, warns = (
        list(dict.fromkeys(each.text for each in found if each.weight == weight))
        for weight in ("fails", "unknown", "warns")
    )
    evidence = "\n".join((fails + unknown + warns)[:50])
    if fails:
        devices = tuple(dict.fromkeys(each.nic for each in found if each.nic and each.weight == "fails"))
        whose = "" if devices else " This host's traffic crosses there, and the host itself is not at fault."
        return failed(LINKS, _few(fails) + whose, cause="link_errors", fix=_FIX, evidence=evidence, devices=devices)
    if unknown:
        return not_run(LINKS, _few(unknown), evidence="\n".join(filter(None, (evidence, readings.complaint))))
    if leaf_guids([node]) & readings.before.guids:
        summary = "Neither its own links nor those between the switches above it counted too many errors under load."
    elif any(node.errors.values()):
        summary = "Its own ports did not count too many errors under load. The switches' counters were not read."
    else:
        return not_applicable(LINKS, "Its ports do not count the errors of their links.")
    return passed(LINKS, summary, evidence=evidence, warning=_few(warns) or None)


def _of_cable(node: Node, rail: GpuPort, readings: Readings) -> Iterator[_Finding]:
    """The link between the host and its leaf. The host's own count of its end stands in for the subnet's."""
    far, own = node.cables.get(rail.key), f"{node.name}'s {rail.key}"
    link = readings.before.at.get((far.guid, int(far.port))) if far and far.guid else None
    title = f"between {own} and {f'{far.switch} port {far.port}' if far else 'its switch'}"
    found = list(_of_rises(title, own, node.errors.get(rail.key, {}), readings.seconds))
    if link and far:
        host_end = next(end for end in link.ends if end.place != (far.guid, int(far.port)))
        seen = list(_of_link(link, readings, title, {host_end.place: own}))
        found = seen if any(each.weight == "fails" for each in seen) else found + seen
    elif rail.link_layer == "InfiniBand" and node.spines and not node.guest:
        # A cloud does not let its guests ask, and nobody can ask an Ethernet switch from a host.
        found.append(_Finding("unknown", f"The counters of the InfiniBand switches could not be read. {_UNASKED}"))
    return (replace(each, nic=rail.nic) for each in found)


def _of_link(
    link: Link, readings: Readings, title: str = "", names: Mapping[tuple[str, int], str] | None = None
) -> Iterator[_Finding]:
    title = title or f"between {link.one} and {link.other}"
    if not (later := readings.after.links.get(link.one.place)):
        if any(end.guid in readings.after.guids for end in link.ends):
            yield _Finding("fails", f"The link {title} went down during the test.")
        else:
            yield _Finding("unknown", "The InfiniBand switches could not be read again after the transfers.")
        return
    for first, last in zip(link.ends, later.ends, strict=True):
        yield from _of_end(title, (names or {}).get(first.place, str(first)), first, last, readings.seconds)


def _of_end(title: str, name: str, first: Port, last: Port, seconds: float) -> Iterator[_Finding]:
    if first.errors is None or last.errors is None:
        yield _Finding("unknown", f"{name}, on the link {title}, did not report its counters. {_UNASKED}")
        return
    # A counter that fell was cleared meanwhile, so all that it has now is new.
    earlier = {counter: value for counter, value in first.errors.items() if value <= last.errors.get(counter, 0)}
    risen = {counter: value - earlier.get(counter, 0) for counter, value in last.errors.items()}
    yield from _of_rises(title, name, risen, seconds)
    for counter, value in last.errors.items():
        if value == FULL.get(counter):
            text = f"On the link {title}, {counter} of {name} is full, and shows no errors until it is cleared."
            yield _Finding("unknown", text)
        elif counter != DROPS and not risen[counter] and value > max(FAILS_ABOVE.values()):
            # Every reboot of a host counts as a drop of its link.
            yield _Finding("warns", f"On the link {title}, {name} had counted {counter} {value} before the test.")


def _of_rises(title: str, name: str, risen: Mapping[str, int], seconds: float) -> Iterator[_Finding]:
    """A test that is shorter than an hour may have the errors of one hour."""
    hours = max(seconds / _HOUR, 1)
    for counter, count in sorted(risen.items()):
        if count:
            most = _FAILS_ABOVE.get(_ETHERNET.get(counter, counter))
            weight: Weight = "fails" if most is not None and count > most * hours else "warns"
            yield _Finding(weight, f"On the link {title}, {counter} of {name} rose by {count} during the test.")


def _usual_rates(switches: Switches) -> dict[str, str]:
    """The rate that most of a switch's links to other switches have."""
    rates: dict[str, Counter[str]] = defaultdict(Counter)
    for trunk in switches.trunks:
        for end in trunk.ends:
            rates[end.guid][trunk.rate] += 1
    return {guid: rate for guid, own in rates.items() for rate, count in own.items() if count * 2 > own.total()}


def _odd_rate(trunk: Link, usual: Mapping[str, str]) -> Iterator[_Finding]:
    """A link that trained at fewer lanes or a lower speed counts no errors."""
    others = {usual[end.guid] for end in trunk.ends if end.guid in usual}
    if others and trunk.rate not in others:
        rates = f"runs at {trunk.rate}, and those beside it at {min(others)}"
        yield _Finding("warns", f"The link between {trunk.one} and {trunk.other} {rates}.")


def _few(sentences: Sequence[str]) -> str:
    more = f" The evidence has {len(sentences) - 2} more findings." if len(sentences) > 2 else ""
    return " ".join(sentences[:2]) + more
