"""What is known of a NIC that could be a rail: its card, its functions and their ports."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from ..model import rail_kinds
from ..model.devices import PciDevice, RdmaPort
from ..model.rail_kinds import INFINIBAND, RailKind


class Distance(NamedTuple):
    """From a GPU to a NIC. The lesser is the nearer."""

    # 0 through PCIe switches alone, 1 through the GPU's own CPU, and 2 through another.
    reach: int
    path_rank: int
    # The negative of the number of bridges above both.
    apart: int


@dataclass(frozen=True, eq=False)
class CandidatePort:
    device: str
    state: RdmaPort
    # Whether it has a link, or an address that waits for one.
    cabled: bool
    # Whether /etc/nccl.conf or the user names this very port.
    listed: bool

    @property
    def gbps(self) -> float:
        """A port that is down reports a rate that it has not negotiated."""
        return (self.state.rate_gbps or 0) if self.state.active else 0


@dataclass(frozen=True, eq=False)
class Function:
    nic: PciDevice
    # There are none until its driver has made an RDMA device.
    ports: Sequence[CandidatePort]
    # Whether this collection has set it up as a rail.
    ours: bool

    @property
    def declared(self) -> bool:
        return self.ours or any(port.listed for port in self.ports)

    @property
    def cabled(self) -> bool:
        return self.declared or any(port.cabled for port in self.ports)

    @property
    def gbps(self) -> float:
        return max((port.gbps for port in self.ports), default=0)

    @property
    def kind(self) -> RailKind:
        return rail_kinds.of(self.nic, self.ports[0].state if self.ports else None)

    @property
    def infiniband(self) -> bool:
        return self.kind is INFINIBAND

    @property
    def place(self) -> str:
        return self.nic.address.partition(".")[2]


@dataclass(frozen=True, eq=False)
class Card:
    functions: Sequence[Function]
    # By the address of each GPU.
    distances: Mapping[str, Distance]
    # Whether the host needs it for something else, such as storage. A `front` card has the login or a default route.
    in_use: bool
    front: bool
    # Whether it reaches a GPU through Data Direct. If it loses that function, it is still a rail.
    direct: bool

    @property
    def nic(self) -> PciDevice:
        return self.functions[0].nic

    @property
    def capacity(self) -> float:
        """What its end of the PCIe link is built for, whatever the link has trained to. 0 is unknown."""
        return 0 if self.nic.off_bus else (self.nic.link.max_speed or 0) * (self.nic.link.max_width or 0)

    @cached_property
    def switched(self) -> bool:
        return any(distance.reach == 0 for distance in self.distances.values())

    @cached_property
    def ours(self) -> bool:
        return any(function.ours for function in self.functions)

    @cached_property
    def declared(self) -> bool:
        return any(function.declared for function in self.functions)

    @cached_property
    def cabled(self) -> bool:
        return any(function.cabled for function in self.functions)

    @cached_property
    def gbps(self) -> float:
        return max(function.gbps for function in self.functions)

    @cached_property
    def infiniband(self) -> bool:
        return any(function.infiniband for function in self.functions)
