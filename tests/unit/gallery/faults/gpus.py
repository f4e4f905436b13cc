"""Faults of the GPUs and their NVLinks."""

from tests.unit.gallery.faults.kinds import all_gpus, always, fault, retrain, unseat, whole


def log_xid(machine, gpu, text, instance=""):
    machine.log.append(f"NVRM: Xid (PCI:{gpu.card}{instance}): {text}")


def _on_pcie(machine):
    """A Grace system's GPU moves its data over NVLink-C2C, unless it has Data Direct."""
    return [gpu for gpu in machine.gpus if machine.cpu != "grace" or gpu.above[1:]]


@fault(_on_pcie, "pcie_link_degraded")
def gpu_link_narrow(machine, gpu):
    """A GPU's PCIe link has half its lanes."""
    retrain(machine, gpu, gpu.link._replace(width=8))


@fault(all_gpus, "gpu_fell_off_bus")
def gpu_off_the_bus(machine, gpu):
    """A GPU has fallen off the bus."""
    gpu.answers = False
    log_xid(machine, gpu, "79, pid='<unknown>', name=<unknown>, GPU has fallen off the bus.")


@fault(all_gpus, "gpu_missing", hidden=always)
def gpu_missing_at_boot(machine, gpu):
    """A GPU is missing after a boot."""
    unseat(machine, machine.card_of(gpu))
    machine.boot()


@fault(all_gpus, "gpu_bar_unassigned")
def bar1_unassigned(machine, gpu):
    """A GPU's BAR1 has no address."""
    gpu.driver, gpu.bar1_mib = None, 0
    machine.log.append("NVRM: This PCI I/O region assigned to your NVIDIA device is invalid:")
    machine.log.append(f"NVRM: BAR1 is 0M @ 0x0 (PCI:{gpu.address})")


@fault(all_gpus, "gpu_firmware_hung")
def firmware_hung(machine, gpu):
    """A GPU's firmware hangs (Xid 119)."""
    # Under MIG the driver names the instance too.
    instance = " GPU-I:05 GPU-CI:00" if machine.gpus.index(gpu) % 2 else ""
    text = (
        "119, pid=4242, name=python3, Timeout after 6s of waiting for RPC response from GPU0 GSP! Expected function 76"
    )
    log_xid(machine, gpu, text, instance)
    gpu.recovery_action = "Reset"


@fault(lambda machine: [gpu for gpu in machine.gpus if gpu.model.pci_class == "030200"], "gpu_memory_error")
def uncorrectable_memory_error(machine, gpu):
    """A GPU has an uncorrectable memory error (Xid 48)."""
    gpu.uncorrected_errors, gpu.recovery_action = 1, "Drain and Reset"
    log_xid(
        machine, gpu, "48, pid=4242, name=python3, An uncorrectable double bit error (DBE) has been detected on GPU"
    )


@fault(lambda machine: [gpu for gpu in machine.gpus if gpu.model.generation > 7], "gpu_memory_error")
def row_remapping_failed(_machine, gpu):
    """A GPU could not remap a row of its memory."""
    gpu.remap_failed = True


def _linked(machine):
    return [gpu for gpu in machine.gpus if gpu.nvlinks]


@fault(_linked, "nvlink_down")
def one_nvlink_down(_machine, gpu):
    """One of a GPU's NVLinks is down."""
    gpu.nvlinks[-1] = False


@fault(_linked, "nvlink_down")
def all_nvlinks_down(_machine, gpu):
    """All of a GPU's NVLinks are down."""
    gpu.nvlinks = [False] * len(gpu.nvlinks)


@fault(whole(lambda machine: len(machine.gpus[0].nvlinks) >= 12), "nvlink_down")
def every_gpu_lacks_the_links_of_one_switch(machine, _machine):
    """Every GPU lacks the same two NVLinks."""
    for gpu in machine.gpus:
        gpu.nvlinks[:2] = False, False
    return machine.gpus


@fault(lambda machine: [gpu for gpu in machine.gpus if gpu.fabric], "nvlink_fabric_not_ready")
def outside_the_nvlink_fabric(_machine, gpu):
    """A GPU has not joined the NVLink fabric."""
    gpu.fabric["Status"] = "Insufficient Resources"


@fault(
    lambda machine: [gpu for gpu in machine.gpus if "Route Unhealthy" in gpu.fabric],
    "nvlink_fabric_unhealthy",
)
def nvlink_fabric_unhealthy(_machine, gpu):
    """A GPU's routes in the NVLink fabric are unhealthy."""
    gpu.fabric |= {"Summary": "Unhealthy", "Route Unhealthy": "True"}
