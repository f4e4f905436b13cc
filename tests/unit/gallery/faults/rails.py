"""Faults of the NICs, their ports and their links."""

from tests.unit.gallery.faults.kinds import (
    all_rails,
    always,
    cabled_rails,
    could_be_a_spare,
    fault,
    has_no_like,
    linked_rail_cards,
    rail_cards,
    retrain,
    unseat,
    whole,
)
from tests.unit.gallery.machine import ETH, IB


@fault(cabled_rails, "rdma_port_down", hidden=could_be_a_spare)
def port_down(_machine, rail):
    """A rail's port is down."""
    for port in rail.ports:
        port.unplug()


@fault(lambda machine: [rail for rail in machine.rails if rail.ports[1:]], "rdma_port_down")
def plane_down(machine, rail):
    """One of a rail's planes is down."""
    rail.ports[machine.rails.index(rail) % len(rail.ports)].unplug()


def _legs(machine):
    legs = {leg for rail in machine.rails if rail.ports[0].interface for leg in rail.ports[0].interface.legs}
    return [nic for nic in machine.nics if legs.intersection(nic.interfaces)]


@fault(_legs, "rdma_port_down")
def bond_leg_down(_machine, nic):
    """One leg of a bond is down."""
    nic.interfaces[0].carrier = False


@fault(cabled_rails, "rdma_port_slow", hidden=has_no_like)
def port_at_half_its_rate(_machine, rail):
    """A port runs at half its rate."""
    port = rail.ports[-1]
    port.gbps, port.lanes = port.gbps / 2, port.lanes // 2
    for interface in (port.interface, *port.interface.legs):
        interface.gbps /= 2


def _rails_on(link_layer):
    return lambda machine: [rail for rail in machine.rails if rail.ports[0].link_layer == link_layer]


@fault(_rails_on(IB), "no_subnet_manager", hidden=could_be_a_spare)
def port_never_configured(_machine, rail):
    """No subnet manager has configured a port."""
    rail.ports[0].state, rail.ports[0].interface.carrier = "INIT", False


@fault(_rails_on(ETH), "roce_wrong_gid")
def address_lost(_machine, rail):
    """A RoCE rail has lost its address."""
    rail.ports[-1].interface.address = None


@fault(all_rails, "no_rdma_device")
def verbs_node_missing(_machine, rail):
    """A rail has no node for programs to open."""
    rail.device.verbs = False


@fault(rail_cards, "no_rdma_device", hidden=could_be_a_spare)
def nic_driver_failed(machine, rail):
    """A NIC's driver did not start."""
    for nic in (each for each in machine.nics if each.card == rail.nic.card):
        nic.driver, nic.devices, nic.interfaces = None, [], []
    machine.boot()


@fault(linked_rail_cards, "pcie_link_degraded")
def nic_link_narrow(machine, rail):
    """A NIC's PCIe link has half its lanes."""
    retrain(machine, rail.nic, rail.nic.link._replace(width=rail.nic.link.width // 2))


@fault(linked_rail_cards, "pcie_link_degraded")
def nic_link_slow(machine, rail):
    """A NIC's PCIe link runs at Gen1."""
    retrain(machine, rail.nic, rail.nic.link._replace(speed=2.5))


@fault(rail_cards, "device_fell_off_bus")
def nic_off_the_bus(machine, rail):
    """A NIC has fallen off the bus."""
    for function in machine.card_of(rail.nic):
        function.answers = False
    for port in (port for each in machine.rails if each.nic.card == rail.nic.card for port in each.ports):
        port.unplug("Disabled")


@fault(rail_cards, "nic_missing", hidden=always)
def nic_missing_at_boot(machine, rail):
    """A NIC is missing after a boot."""
    unseat(machine, machine.card_of(rail.nic))
    machine.boot()


@fault(whole(), "nic_missing", hidden=always)
def all_rails_missing_at_boot(machine, _machine):
    """Every rail is missing after a boot."""
    unseat(machine, [function for rail in machine.rails for function in machine.card_of(rail.nic)])
    machine.boot()
    return machine.rails


_BLOCKED = {
    "intel": "DMAR: [DMA Write NO_PASID] Request device [{short}] fault addr 0x7f2a00000000 "
    "[fault reason 0x05] PTE Write access is not set",
    "amd": "mlx5_core {address}: AMD-Vi: Event logged [IO_PAGE_FAULT domain=0x0021 address=0x28000000000 flags=0x0020]",
    "grace": "arm-smmu-v3 arm-smmu-v3.17.auto: event: F_TRANSLATION client: {address} sid: 0x30100 ssid: 0x0 "
    "iova: 0xffb70000 ipa: 0x0",
}


def log_blocked_dma(machine, address):
    machine.log.append(_BLOCKED[machine.cpu].format(address=address, short=address.removeprefix("0000:")))


@fault(lambda machine: rail_cards(machine) if machine.iommu else [], "iommu_translating")
def dma_blocked(machine, rail):
    """The IOMMU has blocked a NIC's DMA."""
    log_blocked_dma(machine, rail.nic.address)


@fault(whole(lambda machine: _rails_on(IB)(machine) and not machine.cloud), "no_subnet_manager")
def subnet_manager_dead(machine, _machine):
    """The subnet manager has died."""
    machine.subnet_manager = "dead"
    return machine.rails


@fault(whole(lambda machine: machine.arp), "rail_arp_flux")
def arp_flux(machine, _machine):
    """Rails in one subnet answer ARP for each other."""
    machine.arp = {}


@fault(whole(lambda machine: machine.iommu == "identity"), "iommu_translating")
def iommu_translates(machine, _machine):
    """The IOMMU of an x86 host translates."""
    machine.iommu = "DMA-FQ"
    return [*machine.gpus, *machine.rails]


def _side_devices(machine):
    """NCCL's plugin for the EFA reads no NCCL_IB_HCA."""
    if machine.efas:
        return []
    cards = {rail.nic.card for rail in machine.rails}
    spare = (nic for nic in machine.nics if nic.card not in cards)
    return [nic for nic in spare if nic.devices and nic.devices[0].ports[0].state == "ACTIVE"][:1]


@fault(_side_devices, "nccl_wrong_ports")
def nccl_told_to_use_another_port(machine, nic):
    """`NCCL_IB_HCA` names only a port that is no rail."""
    machine.files["/etc/nccl.conf"] = f"NCCL_IB_HCA=={nic.devices[0].name}:1\n"


@fault(lambda machine: machine.rails if machine.efas else [], "efa_not_answering")
def efa_command_timed_out(_machine, rail):
    """An EFA has left a command unanswered, while its port stays active."""
    rail.device.counters["no_completion_cmds"] = 1


@fault(whole(lambda machine: machine.efas and machine.gpus[0].model.generation < 10), "efa_needs_open_driver")
def efas_with_the_proprietary_driver(machine, _machine):
    """An instance with EFAs has the proprietary driver."""
    machine.proprietary = True
