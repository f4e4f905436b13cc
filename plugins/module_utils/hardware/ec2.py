"""What an EC2 instance's type says of its EFAs. The firmware names the type, so no metadata service is asked."""

from __future__ import annotations

import re
from dataclasses import replace

from ..base.tree import Tree
from ..model.devices import PciDevice

# The types on which aws-ofi-nccl insists on GPUDirect RDMA. An EFA alone does not mean that there is any.
_WITH_GPUDIRECT = re.compile(r"p4de?\..+|(?!p5\.4xlarge)p([5-9]|\d\d).+|g7e\.(12|24|48)xlarge")
# How many EFAs each type takes. A launch attaches only those that it asks for.
_EFA_COUNTS = {
    "p4d.24xlarge": 4,
    "p4de.24xlarge": 4,
    "p5.48xlarge": 32,
    "p5e.48xlarge": 32,
    "p5en.48xlarge": 16,
    "p6-b200.48xlarge": 8,
}
_HIDDEN_SWITCHES = ("p4d.24xlarge", "p4de.24xlarge")
# AWS's installer for the EFA writes this once its packages are in place.
INSTALLER_RECORD = "/opt/amazon/efa_installed_packages"
HOW_TO_ATTACH = "Stop the instance and attach an EFA to each of its network cards, or correct the launch template."


def instance_type(tree: Tree) -> str | None:
    """None on any other machine."""
    product = tree.text("/sys/class/dmi/id/product_name") or ""
    return product if re.fullmatch(r"[a-z]+\d[a-z\d-]*\.(\d*x?large|metal[\w-]*)", product) else None


def installer_version(tree: Tree) -> str | None:
    found = re.search(r"^# EFA installer version: *(\S+)", tree.text(INSTALLER_RECORD) or "", re.MULTILINE)
    return found[1] if found else None


def too_few_efas(instance: str | None, count: int, *stated: object) -> str | None:
    """A user may launch with fewer on purpose, so this is a warning. `stated` are the variables that say so."""
    if count >= (most := _EFA_COUNTS.get(instance or "", 0)) or any(stated):
        return None
    return (
        f"This {instance} was launched with {count} of its {most} EFAs, so jobs between instances are slower than they "
        f"could be. {HOW_TO_ATTACH} If that is intended, set gpudirect_expect_rails."
    )


def why_no_gpudirect(instance: str | None) -> str | None:
    """For a host whose rails are EFAs. A tree that does not name its type is given the benefit of the doubt."""
    if instance is None or _WITH_GPUDIRECT.fullmatch(instance):
        return None
    return f"The instance type {instance} has no GPUDirect RDMA: its EFA moves data through host memory."


def placed(instance: str | None, devices: list[PciDevice]) -> list[PciDevice]:
    """A p4d shows no bridge. The GPUs and the EFA on one of its root buses share a switch, as aws-ofi-nccl knows."""
    if instance not in _HIDDEN_SWITCHES:
        return devices
    return [
        replace(each, real_upstream=[f"switch of {each.root_complex}", f"to {each.address}"])
        if each.root_complex and not (each.upstream or each.real_upstream)
        else each
        for each in devices
    ]
