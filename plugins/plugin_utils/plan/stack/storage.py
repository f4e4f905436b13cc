"""What OFED would take away from a host: storage over RDMA, and other vendors' RDMA."""

from __future__ import annotations

from ....module_utils.survey.model import MELLANOX
from ...inputs import values
from ...inputs.variables import Variable
from ..context import Host

_ROLE = "doca_ofed"
IGNORE = Variable("doca_ofed_ignore_storage", values.boolean, False)

# The kernel's module, and DKMS's name for OFED's build of it.
_OFED_BUILDS = {
    "rpcrdma": "mlnx-nfsrdma",
    "nvme_rdma": "mlnx-nvme",
    "nvmet_rdma": "mlnx-nvme",
    "ib_iser": "iser",
    "ib_srp": "srp",
}
_KEEP_THE_STACK = "gpudirect_rdma_path=dmabuf keeps the in-kernel stack"


def modules(host: Host) -> list[str]:
    """Only where one is used or installed: mlnx-nvme also replaces the driver of the local disks."""
    used = {_OFED_BUILDS.get(each.module) for each in host.survey.storage}
    return [
        name
        for name in dict.fromkeys(_OFED_BUILDS.values())
        if name in used or host.survey.software.has(host.family.packages.of_module(name))
    ]


def check(host: Host) -> None:
    """For a host whose RDMA stack is about to change."""
    storage = host.survey.storage
    if served := [each for each in storage if each.module in _OFED_BUILDS]:
        packages = ", ".join(
            dict.fromkeys(host.family.packages.of_module(_OFED_BUILDS[each.module]) for each in served)
        )
        message = (
            f"This host uses {', '.join(each.what for each in served)}. The kernel's modules for that do not load "
            f"beside OFED, so OFED's builds of them are installed: {packages}."
        )
        host.findings.warn("storage_moves_to_ofed", message, _ROLE)
    if stranded := [each for each in storage if each.module not in _OFED_BUILDS]:
        message = (
            f"This host uses {', '.join(each.what for each in stranded)}, which is built against the RDMA stack that "
            f"runs now, and will not load after the reboot. {_KEEP_THE_STACK}, and doca_ofed_enabled=false any stack. "
            f"Or set {IGNORE.name}=true and gpudirect_reboot=never, and rebuild "
            f"{', '.join(dict.fromkeys(each.module for each in stranded))} against OFED before you reboot."
        )
        (host.findings.warn if host.settings[IGNORE] else host.findings.block)("storage_over_rdma", message, _ROLE)
    others = [nic.address for nic in host.survey.nics if nic.vendor != MELLANOX and nic.rdma_devices]
    if others:
        message = (
            f"OFED ends RDMA on the NIC at {', '.join(others)}, which is not NVIDIA's. Its Ethernet goes on working. "
            f"If you need that RDMA, {_KEEP_THE_STACK}."
        )
        host.findings.warn("ofed_ends_other_rdma", message, _ROLE)
