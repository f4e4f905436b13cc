"""What one host sends another in fabric.yml, in batches. The transfers of a batch run at once, on all rails."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from . import schedule
from .model import ACROSS_LEAVES, ACROSS_RAILS, HOST_MEMORY, End, GpuPort, Node, Transfer, path_key

Batches = list[list[Transfer]]
Rails = Sequence[tuple[GpuPort, GpuPort]]

# Ceilings are rounded, so two halves may add up to a little more than their link.
_FULL = 1.001


def of_rails(sender: Node, receiver: Node, round_: int, *, back: bool) -> Batches:
    """All rails at once, then each rail in doubt alone, and in one direction once across the rails."""
    matched, retests = schedule.rails(sender, receiver), schedule.retests(sender, receiver, round_)
    kinds = [(HOST_MEMORY, HOST_MEMORY)] if schedule.is_new(sender, receiver) else []
    batches = []
    for own, other in dict.fromkeys([*kinds, (sender.memory, receiver.memory)]):
        ends = ((End(sender.name, here, own), End(receiver.name, there, other)) for here, there in matched)
        batches += _packed([Transfer(round_, *both) for both in ends], sender, receiver)
    retested = {(each.sender, each.receiver) for each in retests}
    batches = [batch for batch in batches if len(batch) > 1 or (batch[0].sender, batch[0].receiver) not in retested]
    batches += [[each] for each in retests]
    first_meeting = not back and receiver.name not in (sender.name, *sender.partners)
    if sender.crosses_rails and receiver.crosses_rails and first_meeting:
        batches += _across(ACROSS_RAILS, list(_shifted(matched)), sender, receiver, round_)
    return batches


def across_leaves(sender: Node, receiver: Node, round_: int) -> Batches:
    return _across(ACROSS_LEAVES, _one_for_each_port(schedule.rails(sender, receiver)), sender, receiver, round_)


def _across(what: str, rails: Rails, sender: Node, receiver: Node, round_: int) -> Batches:
    """Each end uses the memory that can fill its port: the GPU's, unless the path to that leads through the CPU."""

    def end(node: Node, rail: GpuPort) -> End:
        return End(node.name, rail, node.memory if rail.share else HOST_MEMORY)

    transfers = [Transfer(round_, end(sender, here), end(receiver, there), across=what) for here, there in rails]
    return _packed(transfers, sender, receiver)


def _one_for_each_port(matched: Rails) -> Rails:
    return list({here.key: (here, there) for here, there in matched}.values())


def _shifted(matched: Rails) -> Iterator[tuple[GpuPort, GpuPort]]:
    """Each port with the partner's port on the next rail."""

    def layer(both: tuple[GpuPort, GpuPort]) -> str:
        return both[0].link_layer or ""

    for _layer, group in groupby(sorted(_one_for_each_port(matched), key=layer), layer):
        alike = list(group)
        for (here, same), (_next, there) in zip(alike, alike[1:] + alike[:1], strict=True):
            if there.key != same.key:
                yield here, there


def _packed(transfers: Sequence[Transfer], sender: Node, receiver: Node) -> Batches:
    """Transfers that together would overfill a link go in different batches, so that each keeps its own pass mark."""
    packed: list[tuple[list[Transfer], Counter[str]]] = []
    for transfer in transfers:
        needs = _needs(transfer, sender, receiver)
        fitting = (each for each in packed if all(each[1][link] + share <= _FULL for link, share in needs.items()))
        if not (chosen := next(fitting, None)):
            packed.append(chosen := ([], Counter()))
        chosen[0].append(transfer)
        chosen[1].update(needs)
    return [
        [replace(each, crowded=len(batch) > 1, in_sight=_in_sight(each, sender, receiver)) for each in batch]
        for batch, _used in packed
    ]


def _needs(transfer: Transfer, sender: Node, receiver: Node) -> dict[str, float]:
    """The share of each link that the transfer fills. It has its ports to itself."""
    needs = {}
    for side, end, node in (("send", transfer.sender, sender), ("receive", transfer.receiver, receiver)):
        needs[f"{side} {end.rail.key}"] = 1.0
        # A card that is attached to two sockets shows one port as two devices. If more seem to share a cable, their
        # switch does not tell its ports apart.
        if (far := node.cables.get(end.rail.key)) and list(node.cables.values()).count(far) == 2:
            needs[f"{side} {far.switch} {far.port} {end.rail.port}"] = 1.0
        for link, gbps in node.paths.get(path_key(end.rail, on_gpu=end.on_gpu), {}).items():
            needs[f"{side} {link}"] = min((transfer.ceiling_gbps or gbps) / gbps, 1)
    return needs


def _in_sight(transfer: Transfer, sender: Node, receiver: Node) -> bool:
    here, there = sender.cables.get(transfer.sender.rail.key), receiver.cables.get(transfer.receiver.rail.key)
    return bool(here and there and here.switch == there.switch) and not (sender.guest or receiver.guest)
