"""The packages that an NVSwitch system needs beside the driver: Fabric Manager, and nvlsm or IMEX."""

from __future__ import annotations

from ...catalog.releases import FIRST_DIRECT_FABRIC_BRANCH, FIRST_UNSUFFIXED_FABRIC_BRANCH
from ...context import Driver, Host

_LIBRARIES = {"nvidia-fabricmanager": "libnvidia-fmdrv1", "nvidia-imex": "libnvidia-imex1"}


def versioned_packages(host: Host, driver: Driver) -> list[str]:
    """The packages that must have exactly the driver's version."""
    fabric = host.hardware.fabric
    if fabric is None or host.platform.own_branch:
        return []
    service = _service(fabric)
    names = [_LIBRARIES[service] if driver.branch >= FIRST_DIRECT_FABRIC_BRANCH else service]
    if fabric != "imex":
        names.append("libnvidia-nscq")
    if fabric == "nvlink5" and not host.arm:
        names.append("libnvsdm")
    # Ubuntu's own -server packages keep the suffix on every branch.
    suffixed = driver.branch < FIRST_UNSUFFIXED_FABRIC_BRANCH or "-server" in (driver.package or "")
    return [f"{name}-{driver.branch}" if suffixed else name for name in names]


def packages(host: Host, driver: Driver) -> list[str]:
    versioned = versioned_packages(host, driver)
    if not versioned:
        return []
    direct = [f"{_service(host.hardware.fabric)}-direct"] if driver.branch >= FIRST_DIRECT_FABRIC_BRANCH else []
    return versioned + direct + (["nvlsm", "infiniband-diags"] if host.hardware.fabric == "nvlink5" else [])


def of_the_other_scheme(package: str, version: str, driver: Driver) -> bool:
    """Whether it is Fabric Manager or IMEX as the branches on the other side of 620 package it."""
    transitional = package in _LIBRARIES and version.startswith(f"{FIRST_DIRECT_FABRIC_BRANCH}-")
    if driver.branch >= FIRST_DIRECT_FABRIC_BRANCH:
        return package in _LIBRARIES and not transitional
    return package in _LIBRARIES.values() or (package.endswith("-direct") and package[:-7] in _LIBRARIES)


def _service(fabric: str | None) -> str:
    return "nvidia-imex" if fabric == "imex" else "nvidia-fabricmanager"
