"""The kinds of rail, and all that differs between them. Code asks a rail's kind for a trait, and not for its name."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from .devices import AMAZON, PciDevice, RdmaPort

# Amazon's Elastic Fabric Adapters, which have the class of any network card.
EFAS = tuple((AMAZON, f"efa{generation}") for generation in range(5))
LIBEFA = "libefa.so.1"


@dataclass(frozen=True)
class RailKind:
    name: str
    # As a pair shows it, in the report too.
    link_layer: str
    # The queue pairs that carry RDMA, in perftest's words: reliable connections, or Amazon's reliable datagrams.
    transport: str = "RC"
    # Whether a queue pair is connected to one peer. If not, each request names its target.
    connected: bool = True
    # A library that its queue pairs need beside libibverbs.
    library: str | None = None
    # Whether a cloud looks after the NIC, its firmware and the PCIe switches, so that the user can mend none of them.
    hosted: bool = False
    # The module that pins GPU memory for it where DMA-BUF is not used.
    peer_module: str = "nvidia-peermem"
    # Whether it has a network interface, which can take an address.
    takes_addresses: bool = True
    # Whether its traffic is IP. Then it needs an address, a routable GID, QoS and a large MTU.
    over_ip: bool = False
    # Whether its port's state and rate are those of a cable, which the user can look after.
    cabled: bool = True
    # Whether NCCL's own verbs code drives it, and so heeds NCCL_IB_*. If not, a plugin does, through libfabric.
    nccl_verbs: bool = True
    # Whether a transfer can be held to the rate that its port shows. If not, rails are only compared with each other.
    rated: bool = True
    # What to do about a NIC that has no RDMA device, and about a host on which none reaches GPU memory.
    without_device: str = (
        "Load the NIC's RDMA driver and ib_uverbs: `systemctl start openibd` with OFED, or install rdma-core."
    )
    without_path: str | None = None

    @property
    def nvidia_peermem(self) -> bool:
        return self.peer_module == RailKind.peer_module

    def name_of(self, way: str) -> str:
        """A way into GPU memory, as this kind's users know it."""
        return self.peer_module if way == "peermem" and not self.nvidia_peermem else way

    def __str__(self) -> str:
        return self.name


INFINIBAND = RailKind("InfiniBand", "InfiniBand")
ROCE = RailKind("RoCE", "Ethernet", over_ip=True)
EFA = RailKind(
    "EFA",
    "EFA",
    transport="SRD",
    connected=False,
    library=LIBEFA,
    hosted=True,
    peer_module="efa_nv_peermem",
    takes_addresses=False,
    cabled=False,
    nccl_verbs=False,
    rated=False,
    without_device="Run site.yml, which installs the EFA's driver. If it is installed, `modprobe -a efa ib_uverbs` "
    "and dmesg say what stops it.",
    without_path="An EFA needs NVIDIA's open modules, and not nvidia-peermem. Run site.yml with cuda_driver_pkg set "
    "to an open driver.",
)


def efas_among(nics: Iterable[PciDevice]) -> list[PciDevice]:
    return [nic for nic in nics if nic.model in EFAS]


def of(nic: PciDevice, port: RdmaPort | None = None) -> RailKind:
    """An EFA is known by its PCI ID. Another card's port tells, or else its class while it has no driver."""
    if nic.model in EFAS:
        return EFA
    if port and port.link_layer:
        return named(port.link_layer)
    return ROCE if nic.pci_class[:4] == "0200" else INFINIBAND


def named(link_layer: str | None) -> RailKind:
    """The kind of a pair or a port that shows this link layer."""
    return next((kind for kind in (INFINIBAND, EFA) if kind.link_layer == link_layer), ROCE)


def link_layer(nic: PciDevice, port: RdmaPort | None) -> str | None:
    """sysfs calls an EFA's `Unknown`. Another card's is unknown until its port tells."""
    return EFA.link_layer if nic.model in EFAS else port.link_layer if port else None
