"""Which ports are rails that do not work. Pairing goes round such a port, so its result alone would hide one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from . import topology
from .checks import Check, failed
from .survey.model import MELLANOX, PciDevice, RdmaPort, Survey

NAME_THE_RAILS = "If that is meant, name the rails in gpudirect_rdma_devices."
# The slowest rate that is still a choice for each card, in Gb/s. No ConnectX is made for less than 10.
_LEAST_GBPS = {
    **dict.fromkeys(("1013", "1017", "1019", "101d", "a2d6"), 25),
    "101b": 50,
    **dict.fromkeys(("1021", "1023", "a2dc"), 100),
}
# One or two uncabled cards may be spares.
_MOST_SPARES = 2

Fault = Literal["no_device", "down", "slow"]


@dataclass(frozen=True)
class Port:
    nic: PciDevice
    # Neither is known of a NIC that has no RDMA device.
    device: str | None
    state: RdmaPort | None
    fault: Fault | None
    least_gbps: float
    paired: bool

    def __str__(self) -> str:
        return f"{self.device}:{self.state.number}" if self.state else self.nic.address

    @property
    def place_on_card(self) -> tuple[str, int | None]:
        return self.nic.address.partition(".")[2], self.state.number if self.state else None


def lost(survey: Survey, named: Sequence[str] = (), expected_gbps: float | None = None) -> list[Port]:
    """The faulty ports that a GPU uses, or would use if they worked."""
    pairs = topology.pairs(survey, named)
    ports = _ports(survey, named, pairs, expected_gbps)
    faulty = [port for port in ports if port.fault]
    if named or len(faulty) == len(ports):
        return faulty
    return [port for port in faulty if port.paired or _is_missed(port, ports, pairs, survey)]


def failure(check: str, ports: Sequence[Port]) -> Check | None:
    """For the ports that are down, or else for those that are slow."""
    down, slow = ([port for port in ports if port.fault == fault] for fault in ("down", "slow"))
    devices = tuple(sorted({port.nic.address for port in down or slow}))
    if down:
        summary = f"Not active: {', '.join(map(str, down))}."
        if all(port.state and port.state.state == "INIT" for port in down):
            fix = "The link is up, but no subnet manager has configured it. Start one on the switch, or opensm."
            return failed(check, summary, cause="no_subnet_manager", fix=fix, devices=devices)
        fix = (
            f"Check the cable, that the interface is up, and that the link layer is the switch port's. {NAME_THE_RAILS}"
        )
        return failed(check, summary, cause="rdma_port_down", fix=fix, devices=devices)
    if slow:
        rates = (f"{port} at {port.state.rate_gbps:g} Gb/s, not {port.least_gbps:g}" for port in slow if port.state)
        fix = (
            "Reseat or replace the cable, and check the speed of the switch's port. "
            "If that rate is meant, set gpudirect_expect_port_gbps to it."
        )
        return failed(check, f"Too slow: {'; '.join(rates)}.", cause="rdma_port_slow", fix=fix, devices=devices)
    return None


def _ports(survey: Survey, named: Sequence[str], pairs: list[topology.Pair], expected: float | None) -> list[Port]:
    paired = {pair.rail for pair in pairs}
    usable = {device.name for device in survey.rdma if device.verbs}
    found: list[tuple[PciDevice, str | None, RdmaPort | None, bool]] = []
    for nic in topology.rail_nics(survey, named):
        own = topology.ports(survey, nic, named)
        found += [(nic, name, state, (nic.address, name, state.number) in paired) for name, state in own]
        if not own:
            found.append((nic, None, None, (nic.address, None, None) in paired))

    def judged(nic: PciDevice, name: str | None, state: RdmaPort | None, used: bool) -> Port:
        if state is None or name not in usable:
            return Port(nic, name, state, "no_device", 0, used)
        siblings = [
            other.rate_gbps or 0
            for its_nic, _name, other, its_use in found
            if its_use and other and other.active and (its_nic.model, other.link_layer) == (nic.model, state.link_layer)
        ]
        least = expected or max([_LEAST_GBPS.get(nic.device, 10) * (nic.vendor == MELLANOX), *siblings])
        # A software device makes its rate up.
        slow = bool(nic.vendor) and (state.rate_gbps or least) < least
        return Port(nic, name, state, "down" if not state.active else "slow" if slow else None, least, used)

    return [judged(*each) for each in found]


def _is_missed(port: Port, ports: list[Port], pairs: list[topology.Pair], survey: Survey) -> bool:
    """Spare ports are common. One is a rail where the GPUs, or the other cards of its model, show that."""
    gpus = {gpu.address: gpu for gpu in topology.own_gpus(survey)}
    paths = [(topology.path_class(gpus[pair.gpu], port.nic), pair) for pair in pairs]
    if any(path in topology.SWITCHED and pair.path not in topology.SWITCHED for path, pair in paths):
        return True
    alike = [other for other in ports if other.nic.model == port.nic.model]
    cards, sound = {other.nic.card for other in alike}, {other.nic.card for other in alike if not other.fault}
    in_use = {other.nic.card for other in alike if other.paired}
    if port.nic.card in sound:
        twins = sum(other.paired and other.place_on_card == port.place_on_card for other in alike)
        return port.nic.card in in_use and twins > max(len(in_use) / 2, 1)
    if not in_use:
        return False
    if len(cards - sound) > max(len(sound), _MOST_SPARES):
        return True
    users = Counter(card for card, _gpu in {(pair.card, pair.gpu) for pair in pairs})
    meant_to_spread = len(sound) > 1 or len(cards) >= len(gpus)
    return any(
        users[pair.card] > 1 and topology.rank(path) < topology.rank(pair.path) + meant_to_spread
        for path, pair in paths
    )
