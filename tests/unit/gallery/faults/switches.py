"""Faults of NVSwitches, PCIe switches and Data Direct functions."""

from tests.unit.gallery.faults.kinds import fault, retrain, unseat, whole
from tests.unit.gallery.machine import ISOLATING, Link


@fault(lambda machine: machine.nvswitches, "nvlink_error")
def nvswitch_fatal_error(machine, nvswitch):
    """An NVSwitch has logged a fatal error."""
    machine.log.append(f"nvidia-nvswitch0: SXid (PCI:{nvswitch.address}): 20034, Fatal, Link 30 LTSSM Fault Up")


@fault(lambda machine: machine.nvswitches, "device_fell_off_bus")
def nvswitch_off_the_bus(_machine, nvswitch):
    """An NVSwitch has fallen off the bus."""
    nvswitch.answers = False


@fault(whole(lambda machine: machine.nvswitches), "nvswitch_missing")
def nvswitch_missing_at_boot(machine, _machine):
    """An NVSwitch is missing after a boot."""
    unseat(machine, machine.nvswitches[:1])


@fault(whole(lambda machine: ("nv-fabricmanager",) in machine.processes), "fabric_manager_not_running")
def fabric_manager_stopped(machine, _machine):
    """Fabric Manager has stopped."""
    machine.processes.remove(("nv-fabricmanager",))


def _between(gpu, nic):
    """The bridges below the last one that is above both."""
    shared = set(gpu.above) & set(nic.above)
    return [bridge for bridge in (*gpu.above, *nic.above) if shared and bridge not in shared]


def _peer_ports(machine):
    """The switch port of each GPU and rail that talk without the CPU. A guest is shown no real bridge."""
    pairs = ((gpu, rail.nic) for gpu in machine.gpus for rail in machine.rails_for(gpu))
    ends = (end for pair in pairs if _between(*pair) and not machine.cloud for end in pair)
    return list(dict.fromkeys(end.parent for end in ends))


@fault(_peer_ports, "acs_enabled")
def acs_redirects(_machine, port):
    """ACS redirects on the switch port of a GPU or a rail."""
    port.acs = ISOLATING


def _dma_functions(machine):
    return [function for function in machine.functions if function.ids == "15b3:2100"]


def _data_direct_ports(machine):
    tops = {function.above[0] for function in _dma_functions(machine)}
    below = (each for each in machine.functions if (each.above or [each])[0] in tops)
    return [bridge for bridge in below if bridge.acs not in (None, ISOLATING)]


@fault(_data_direct_ports, "acs_wrong_for_data_direct")
def acs_left_at_the_kernels_default(_machine, port):
    """A Data Direct port has the kernel's default ACS."""
    port.acs = ISOLATING


@fault(_dma_functions, "device_fell_off_bus")
def data_direct_function_off_the_bus(_machine, function):
    """A Data Direct function has fallen off the bus."""
    function.answers = False


@fault(_dma_functions, "nic_missing")
def data_direct_function_missing_at_boot(machine, function):
    """A Data Direct function is missing after a boot."""
    unseat(machine, [function])
    machine.boot()
    return [rail for rail in machine.rails if rail.nic.vpd == function.vpd]


def _uplinks(machine):
    """The first switch above each GPU."""
    return [] if machine.cloud else list(dict.fromkeys(gpu.above[1] for gpu in machine.gpus if gpu.above[1:]))


@fault(_uplinks, "pcie_link_degraded")
def switch_link_narrow(machine, switch):
    """A PCIe switch's link to the CPU has four lanes."""
    retrain(machine, switch, Link(switch.link.speed, 4))
