"""The releases of rdma-core with which other vendors' NICs can register GPU memory by DMA-BUF."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from ..model.devices import AMAZON, PciDevice
from ..model.host import Survey


@dataclass(frozen=True)
class Provider:
    title: str
    # The kernel's module that makes the RDMA device.
    module: str
    first_release: int


_BY_VENDOR = {
    "14e4": Provider("Broadcom's NICs", "bnxt_re", 48),
    "8086": Provider("Intel's NICs", "irdma", 45),
    # Its provider did not exist before.
    "1dd8": Provider("AMD's NICs", "ionic_rdma", 60),
    AMAZON: Provider("EFAs", "efa", 38),
}


def why_too_old(survey: Survey, rails: Iterable[PciDevice], release: int | None) -> str | None:
    """For a host with that release of rdma-core. A vendor's own module comes with its own library, of any age."""
    for provider in filter(None, (_BY_VENDOR.get(nic.vendor) for nic in rails)):
        module = survey.modules.loaded.get(provider.module)
        if release and release < provider.first_release and not (module and "O" in module.taint):
            return f"rdma-core {release} is too old, since {provider.title} need {provider.first_release} or later"
    return None


def refusal(reason: str) -> str:
    return f"The rails cannot register GPU memory by DMA-BUF: {reason}."


FIX = "Upgrade to a distribution with a later rdma-core, or install the NIC vendor's own driver and library."
