"""Which ports are the rails, in the order of the GPUs, and which of them the host cannot do without.

Pairing goes round a port that is down. A rail's number must not: every port of a fresh host is down, and a bad cable
must move no address.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from .. import topology
from ..survey.model import PciDevice, RdmaPort, Survey
from . import files


@dataclass(frozen=True)
class Rail:
    number: int
    gpu: str
    nic: PciDevice
    interface: str | None
    device: str | None
    port: RdmaPort | None
    infiniband: bool
    # Why its card is left alone.
    protected: str | None

    @property
    def active(self) -> bool:
        return bool(self.port and self.port.active)

    def __str__(self) -> str:
        return f"rail {self.number} ({self.interface or self.device or self.nic.address})"


def rails(survey: Survey, named: Sequence[str] = (), spared: Collection[str] = ()) -> list[Rail]:
    """`named` are RDMA devices, whose cards count as free. `spared` are interfaces, devices or cards to leave alone."""
    gpus = topology.own_gpus(survey)
    nics = [nic for nic in topology.rail_nics(survey, named) if nic.vendor]
    protected = protected_cards(survey, spared, {nic.card for nic in nics} if named else ())
    if not (gpus and nics):
        return []
    found = []
    for number, (gpu, nic) in enumerate(_in_order(gpus, nics if named else _chosen(survey, gpus, nics, protected))):
        device, port = next(iter(topology.ports(survey, nic, named)), (None, None))
        infiniband = port.link_layer == "InfiniBand" if port and port.link_layer else nic.pci_class[:4] != "0200"
        # A partition's name is its parent's and more.
        interface = min(
            (each.name for each in survey.network.interfaces if each.nic == nic.address), key=len, default=None
        )
        found.append(Rail(number, gpu, nic, interface, device, port, infiniband, protected.get(nic.card)))
    return found


def protected_cards(survey: Survey, spared: Collection[str] = (), free: Collection[str] = ()) -> dict[str, str]:
    """Why each card is left alone. One function can change both ports, so it is all of a card or none."""
    uses = [(use.what, use.interface, use.devices) for use in survey.network.uses]
    uses.insert(0, ("this connection", survey.activity.connection_interface or "", survey.activity.connection_devices))
    found: dict[str, str] = {}
    for what, interface, devices in uses:
        for card in (each for device in devices for each in _slots(survey, device) if each not in free):
            found.setdefault(card, f"carries {what}, over {interface}")
    for nic in survey.nics:
        if {nic.card, *nic.interfaces, *nic.rdma_devices}.intersection(spared):
            found |= dict.fromkeys(_slots(survey, nic.address), "is in gpudirect_protected_devices")
    return found


def _slots(survey: Survey, function: str) -> list[str]:
    card = function.partition(".")[0]
    return next((twins for twins in survey.network.twins if card in twins), [card])


def _distance(gpu: PciDevice, nic: PciDevice) -> tuple[int, int]:
    return topology.rank(topology.path_class(gpu, nic)), -topology.shared_bridges(gpu, nic)


def _chosen(
    survey: Survey, gpus: list[PciDevice], nics: list[PciDevice], protected: Collection[str]
) -> list[PciDevice]:
    """The nearest function for each GPU, and then the other cabled ones that are as near. State only breaks ties."""
    ours = {*map(files.nic_of, survey.network.files), *files.ports_with_qos(survey.network.files)}
    cabled = ours | _cabled(survey, [nic for nic in nics if nic.card not in protected])
    # A card in use stays a rail where the board shows that it is one, so that the rails after it keep their numbers.
    nics = [
        nic
        for nic in nics
        if nic.card not in protected
        or nic.address in ours
        or any(topology.path_class(gpu, nic) in topology.SWITCHED for gpu in gpus)
    ] or nics
    chosen: dict[str, PciDevice] = {}
    uses: Counter[str] = Counter()
    for gpu in gpus:
        ranks = {
            nic.address: (
                _distance(gpu, nic),
                nic.card in protected and nic.address not in ours,
                -(nic.link.max_speed or 0) * (nic.link.max_width or 0),
            )
            for nic in nics
        }
        nearest = [nic for nic in nics if ranks[nic.address] == min(ranks.values())]
        best = min(nearest, key=lambda nic: (uses[nic.card], nic.address not in cabled, uses[nic.address]))
        uses.update((best.card, best.address))
        chosen |= {
            nic.address: nic for nic in nearest if nic is best or (nic.address in cabled and nic.model == best.model)
        }
    return [nic for nic in nics if nic.address in chosen]


def _cabled(survey: Survey, nics: list[PciDevice]) -> set[str]:
    """The functions that are up, and those in a place that is up on most cards of the model."""

    def place(nic: PciDevice) -> tuple[object, ...]:
        return nic.model, nic.address.partition(".")[2]

    up = [nic for nic in nics if any(port.active for _name, port in topology.ports(survey, nic))]
    working, present = Counter(map(place, up)), Counter(map(place, nics))
    return {nic.address for nic in nics if nic in up or working[place(nic)] * 2 > present[place(nic)]}


def _in_order(gpus: list[PciDevice], nics: list[PciDevice]) -> list[tuple[str, PciDevice]]:
    """Give each function to one GPU, by the PCIe tree alone."""
    own: dict[str, list[PciDevice]] = {gpu.address: [] for gpu in gpus}
    left, uses = list(nics), Counter[str]()
    least = {gpu.address: min(_distance(gpu, nic) for nic in nics) for gpu in gpus}
    # A GPU that has no card of its own must not take another's.
    for gpu in sorted(gpus, key=lambda gpu: least[gpu.address]):
        if nearest := [nic for nic in left if _distance(gpu, nic) == least[gpu.address]]:
            first = min(nearest, key=lambda nic: uses[nic.card])
            own[gpu.address].append(first)
            left.remove(first)
            uses[first.card] += 1
    for nic in left:
        ranks = {
            gpu.address: (
                _distance(gpu, nic),
                len(own[gpu.address]),
                all(nic.card != each.card for each in own[gpu.address]),
            )
            for gpu in gpus
        }
        own[min(ranks, key=ranks.__getitem__)].append(nic)
    return [(gpu, nic) for gpu, its in own.items() for nic in its]
