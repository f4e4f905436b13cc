"""The machine's rails, and each GPU's pair: its NIC's port, the path between them, and its ceiling."""

from __future__ import annotations

import ipaddress
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from ..hardware import nccl
from ..model import rail_kinds
from ..model.devices import Gid, PciDevice, RdmaPort, bonded_with
from ..model.host import Survey
from ..model.rail_kinds import INFINIBAND, RailKind
from ..network import files
from . import rail_choice
from .candidates import CandidatePort, Card, Distance, Function
from .pcie import SWITCHED, data_direct, limits, path_class, rank, shared_bridges
from .protected import front_cards, protected_cards


@dataclass(frozen=True)
class Rail:
    """A NIC's function that should carry a GPU's traffic, whether it works or not."""

    number: int
    gpu: str
    nic: PciDevice
    interface: str | None
    # A NIC whose driver is not loaded has no device and no ports. One that is split into planes has a port for each.
    device: str | None
    ports: Sequence[RdmaPort]
    kind: RailKind
    # Why its card is left alone.
    protected: str | None
    # Whether the network roles count it. These come first, so the others take no number from them.
    addressed: bool
    # The functions of its card that its device spans as a bond, its own among them.
    legs: Sequence[PciDevice] = ()

    @property
    def port(self) -> RdmaPort | None:
        return self.ports[0] if self.ports else None

    @property
    def infiniband(self) -> bool:
        return self.kind is INFINIBAND

    @property
    def active(self) -> bool:
        return any(port.active for port in self.ports)

    @property
    def functions(self) -> Sequence[PciDevice]:
        return self.legs or [self.nic]

    def by_leg(self) -> list[Rail]:
        """For what is set on each wire, such as QoS. A rail that is no bond is its own only leg."""
        return [replace(self, nic=nic, interface=nic.leg.interface) for nic in self.legs if nic.leg] or [self]

    def __str__(self) -> str:
        return f"rail {self.number} ({self.interface or self.device or self.nic.address})"


@dataclass(frozen=True)
class Pair:
    """A GPU and the NIC port that it should use. None is unknown."""

    gpu: str
    nic: str
    path: str | None
    rdma_device: str | None = None
    port: int | None = None
    active: bool = False
    link_layer: str | None = None
    gid_index: int | None = None
    ceiling_gbps: float | None = None
    # The PCI address at the lower end of the slowest link, or `DEVICE:PORT`.
    limited_by: str | None = None
    # The DMA function by which the NIC reaches this GPU past the CPU, and the ceiling of that path.
    # `path` and `ceiling_gbps` are those of memory that is registered in the ordinary way.
    data_direct: str | None = None
    data_direct_gbps: float | None = None

    @property
    def rail(self) -> tuple[str, str | None, int | None]:
        return self.nic, self.rdma_device, self.port

    @property
    def kind(self) -> RailKind:
        return rail_kinds.named(self.link_layer)

    @property
    def card(self) -> str:
        return self.nic.partition(".")[0]

    @property
    def name(self) -> str:
        return f"{self.gpu} with {f'{self.rdma_device}:{self.port}' if self.rdma_device else self.nic}"

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def rails(survey: Survey, named: Sequence[str] = (), spared: Collection[str] = ()) -> list[Rail]:
    """The rails that the machine should have, in the order of their numbers.

    `named` are RDMA devices, whose cards count as free. `spared` are interfaces, devices or cards to leave alone.
    """
    gpus = {gpu.address: gpu for gpu in own_gpus(survey)}
    cards = _cards(survey, named, spared)
    if not (gpus and cards):
        return []
    chosen = _every_function(cards) if named else rail_choice.choose(list(gpus), cards).functions
    in_bus_order = [function for function in _every_function(cards) if function in chosen]
    functions = {function.nic.address: function for function in in_bus_order}
    card_of = {card.nic.card: card for card in cards}
    nics = [function.nic for function in in_bus_order]
    owners = rail_choice.assign(list(gpus), nics, lambda gpu, nic: card_of[nic.card].distances[gpu])
    # Numbers follow the plain PCIe tree, Data Direct or not: a host must keep its addresses, and match its fleet's.
    real = [nic for nic in nics if nic.vendor]
    counted = [nic for nic in real if named or _is_addressed(card_of[nic.card], functions[nic.address], cards)] or real
    addressed = rail_choice.assign(list(gpus), counted, lambda gpu, nic: _distance(gpus[gpu], nic))
    why_protected = _protected(survey, named, spared)
    used_ports = rail_choice.ports_of(in_bus_order)
    found = []
    for number, address in enumerate({**addressed, **owners}):
        function = functions[address]
        nic, own = function.nic, used_ports[function]
        # A partition's name is its parent's and more.
        interface = min((each.name for each in survey.network.interfaces if each.nic == address), key=len, default=None)
        found.append(
            Rail(
                number=number,
                gpu=owners[address],
                nic=nic,
                interface=interface,
                device=own[0].device if own else None,
                ports=[port.state for port in own],
                kind=function.kind,
                protected=why_protected.get(nic.card),
                addressed=address in addressed,
                legs=bonded_with(nic, survey.nics),
            )
        )
    return found


def doubt(survey: Survey, named: Sequence[str] = (), spared: Collection[str] = ()) -> str | None:
    """A warning about the cards that could as well be rails."""
    cards = [] if named else _cards(survey, named, spared)
    left_out = rail_choice.choose([gpu.address for gpu in own_gpus(survey)], cards).runners_up
    if not left_out:
        return None
    names = ", ".join(f"{' '.join(card.nic.rdma_devices)} ({card.nic.address})" for card in left_out)
    return (
        f"Only some GPUs have a second card that is as near and as fast as their rail, so these do not count as rails: "
        f"{names}. If jobs should use them, list all the ports that jobs use in gpudirect_rdma_devices."
    )


def pairs(survey: Survey, named: Sequence[str] = (), spared: Collection[str] = ()) -> list[Pair]:
    return pairs_on(survey, rails(survey, named, spared))


def pairs_on(survey: Survey, intended: Sequence[Rail]) -> list[Pair]:
    """Each GPU with every port of its rails. One that has no rail of its own shares the nearest that is least used."""
    uses = Counter(key for rail in intended for key in (rail.nic.card, rail.nic.address))
    found = []
    for gpu in own_gpus(survey) if intended else ():
        own = [rail for rail in intended if rail.gpu == gpu.address]
        if not own:
            ranks = [
                (_nearness(survey, gpu, each.nic), uses[each.nic.card], uses[each.nic.address]) for each in intended
            ]
            own = [intended[ranks.index(min(ranks))]]
            uses.update((own[0].nic.card, own[0].nic.address))
        found += [pair for rail in own for pair in _pairs(survey, gpu, rail)]
    return found


def nccl_ib_hca(chosen: Sequence[Pair]) -> str:
    """The value of NCCL_IB_HCA, or nothing while no port is active. NCCL itself skips a port that is down.

    Without the leading `=`, mlx5_1 would also select mlx5_10.
    """
    heeded = [pair for pair in chosen if pair.kind.nccl_verbs]
    names = dict.fromkeys(f"{pair.rdma_device}:{pair.port}" for pair in heeded if pair.rdma_device)
    return "=" + ",".join(names) if any(pair.active for pair in heeded) else ""


def own_gpus(survey: Survey) -> list[PciDevice]:
    """The GPUs that this host should drive. It may have set some aside for guests, but not all."""
    return [gpu for gpu in survey.gpus if gpu.address not in survey.assigned_devices] or survey.gpus


def physical_nics(survey: Survey) -> list[PciDevice]:
    """The NICs that this host itself can send through."""
    return [
        nic
        for nic in survey.nics
        if not (nic.virtual_function or nic.switch_manager or nic.address in survey.assigned_devices)
    ]


def rail_nics(survey: Survey, named: Sequence[str]) -> list[PciDevice]:
    """The NICs of the RDMA devices that are `named`, each as DEVICE or DEVICE:PORT. With no names, all may be rails."""
    if not named:
        return physical_nics(survey)
    names = {name.partition(":")[0] for name in named}
    nics = [nic for nic in survey.nics if names.intersection(nic.rdma_devices)]
    # A software device, such as Soft-RoCE, has no PCI function.
    loose = names.intersection(device.name for device in survey.rdma).difference(*(nic.rdma_devices for nic in nics))
    return nics + [PciDevice(name, "", "", "", rdma_devices=[name]) for name in sorted(loose)]


def absent(survey: Survey, named: Sequence[str]) -> list[str]:
    known = {name for each in survey.rdma for port in each.ports for name in (each.name, f"{each.name}:{port.number}")}
    return [name for name in named if name not in known]


def ports(survey: Survey, nic: PciDevice, named: Sequence[str] = ()) -> list[tuple[str, RdmaPort]]:
    """A NIC's ports, each with the name of its RDMA device."""
    return [
        (device.name, port)
        for device in survey.rdma
        for port in device.ports
        if device.name in nic.rdma_devices and (not named or {device.name, f"{device.name}:{port.number}"} & set(named))
    ]


def routable_gids(port: RdmaPort) -> list[Gid]:
    """The RoCE v2 entries that can cross a router, IPv4 first."""
    found = []
    for gid in port.gids:
        try:
            address = ipaddress.IPv6Address(gid.address)
        except ValueError:
            continue
        if gid.type == "RoCE v2" and not (address.ipv4_mapped or address).is_link_local:
            found.append((address.ipv4_mapped is None, gid.index, gid))
    return [entry[-1] for entry in sorted(found)]


def _distance(gpu: PciDevice, nic: PciDevice) -> Distance:
    path = path_class(gpu, nic)
    reach = 0 if path in SWITCHED else 1 if path in ("PHB", "NODE") else 2
    return Distance(reach, rank(path), -shared_bridges(gpu, nic))


def _nearness(survey: Survey, gpu: PciDevice, nic: PciDevice) -> Distance:
    """By the better of the NIC's own link and its DMA function's."""
    return min(_distance(gpu, end) for end in (nic, data_direct(survey, nic)) if end)


def _protected(survey: Survey, named: Sequence[str], spared: Collection[str]) -> dict[str, str]:
    return protected_cards(survey, spared, {nic.card for nic in rail_nics(survey, named)} if named else ())


def _cards(survey: Survey, named: Sequence[str], spared: Collection[str]) -> list[Card]:
    settings = survey.network.files
    ours = {*map(files.nic_of, settings), *files.ports_with_qos(settings)}
    listed = set(named or nccl.listed_ports(survey.nccl))
    functions: dict[str, list[Function]] = {}
    for nic in rail_nics(survey, named):
        if nic.rdma_devices or not bonded_with(nic, survey.nics):
            own = [
                CandidatePort(name, port, _is_cabled(port), f"{name}:{port.number}" in listed)
                for name, port in ports(survey, nic, named)
            ]
            # A function may have a second device, which only manages the planes of the first.
            own = [port for port in own if port.device == own[0].device]
            functions.setdefault(nic.card, []).append(Function(nic, own, nic.address in ours))
    in_use, front, gpus = _protected(survey, named, spared), front_cards(survey), own_gpus(survey)
    return [
        Card(
            functions=own,
            distances={gpu.address: _nearness(survey, gpu, own[0].nic) for gpu in gpus},
            in_use=card in in_use,
            front=card in front,
            direct=data_direct(survey, own[0].nic) is not None,
        )
        for card, own in functions.items()
    ]


def _every_function(cards: Sequence[Card]) -> list[Function]:
    return [function for card in cards for function in card.functions]


def _is_cabled(port: RdmaPort) -> bool:
    return port.state in ("INIT", "ARMED", "ACTIVE") or bool(routable_gids(port))


def _is_addressed(card: Card, function: Function, cards: Sequence[Card]) -> bool:
    """A card in use keeps a number where it has had one, or where a GPU has no free card as near under its switch."""
    if function.ours or not card.in_use:
        return True
    free = [each for each in cards if each.ours or not each.in_use]
    return any(
        distance.reach == 0 and all(distance < each.distances[gpu] for each in free)
        for gpu, distance in card.distances.items()
    )


def port_gbps(rail: Rail, port: RdmaPort) -> float | None:
    """A bond's device shows the rate of one leg. A port that is down shows one that it has not negotiated."""
    if not (port.active and port.rate_gbps):
        return None
    working = [nic.leg for nic in rail.legs if nic.leg and nic.leg.up and not nic.leg.standby]
    return sum(leg.gbps or port.rate_gbps for leg in working) or port.rate_gbps


def _pairs(survey: Survey, gpu: PciDevice, rail: Rail) -> Iterator[Pair]:
    nic, path, dma = rail.nic, path_class(gpu, rail.nic), data_direct(survey, rail.nic)
    direct = dma if dma and path_class(gpu, dma) in SWITCHED else None
    if not rail.ports:
        yield Pair(gpu.address, nic.address, path, link_layer=rail_kinds.link_layer(nic, None))
    for port in rail.ports:
        rate = port_gbps(rail, port)
        wire = [(rate, f"{rail.device}:{port.number}")] if rate else []
        ceiling, limit = min(wire + limits(survey, gpu, nic)) if wire else (None, None)
        yield Pair(
            gpu=gpu.address,
            nic=nic.address,
            path=path,
            rdma_device=rail.device,
            port=port.number,
            active=port.active,
            link_layer=rail_kinds.link_layer(nic, port),
            gid_index=next((gid.index for gid in routable_gids(port)), None),
            ceiling_gbps=ceiling,
            limited_by=limit,
            data_direct=direct.address if direct else None,
            data_direct_gbps=min(wire + limits(survey, gpu, direct))[0] if direct and wire else None,
        )
