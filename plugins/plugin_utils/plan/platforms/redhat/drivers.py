"""The packages that put a chosen driver on disk, and the stream or the locks that keep it on its branch."""

from __future__ import annotations

import re
from typing import Any

from .....module_utils.packages.versions import age
from ...catalog.releases import FIRST_UNSUFFIXED_FABRIC_BRANCH
from ...context import Driver, Host
from ...resolution import Choice
from ...section import Repository
from .repositories import major

# NVIDIA's ready-built modules will not do: their peermem was not built against this host's OFED.
_MODULES = {"open": "kmod-nvidia-open-dkms", "proprietary": "kmod-nvidia-latest-dkms"}
_READY_BUILT = re.compile(r"kmod-nvidia-(open-)?\d.*")
# Each brings the desktop's parts too.
_WHOLE = {"open": "nvidia-open", "proprietary": "cuda-drivers"}
_COMPUTE = "nvidia-driver-cuda"
# What else carries the driver's version, and is not always tied to it.
_COMPANIONS = (
    "nvidia-driver",
    "nvidia-driver-cuda-libs",
    "nvidia-kmod-common",
    "nvidia-modprobe",
    "nvidia-persistenced",
)


def name(host: Host, branch: int, flavor: str, named: str | None = None) -> str:
    return _MODULES[flavor]


def _fabric(host: Host, driver: Driver) -> list[str]:
    """The packages of an NVSwitch system that must have exactly the driver's version."""
    fabric, old = host.hardware.fabric, driver.branch < FIRST_UNSUFFIXED_FABRIC_BRANCH
    if fabric is None:
        return []
    suffix = f"-{driver.branch}" * old
    if fabric == "imex":
        return [f"nvidia-imex{suffix}"]
    names = ["nvidia-fabric-manager" if old else "nvidia-fabricmanager", f"libnvidia-nscq{suffix}"]
    return names + [f"libnvsdm{suffix}"] * (fabric == "nvlink5" and not host.arm)


def _versioned(host: Host, driver: Driver) -> list[str]:
    """Those that are installed are named too, so that they move with the rest."""
    others = filter(host.survey.software.has, (_WHOLE[driver.flavor], *_COMPANIONS))
    return [str(driver.package), _COMPUTE, *_fabric(host, driver), *others]


def wanted(host: Host, driver: Driver) -> list[str]:
    if driver.package is None:
        return []
    return _versioned(host, driver) + (["nvlsm", "infiniband-diags"] if host.hardware.fabric == "nvlink5" else [])


def unwanted(host: Host, driver: Driver) -> list[str]:
    """Installed driver packages of the other flavour or of another branch. On a vGPU guest, all of them."""
    flavored = {
        package
        for table in (_MODULES, _WHOLE)
        for flavor, package in table.items()
        if flavor != driver.flavor or not driver.package
    }
    flavored |= {_COMPUTE, *_COMPANIONS} if driver.package is None else set()
    of_a_branch = re.compile(rf"(libnvidia-nscq|libnvsdm|nvidia-imex)-(?!{driver.branch})\d{{3}}")
    stale = (
        {"nvidia-fabric-manager", "nvidia-fabricmanager"} - set(_fabric(host, driver))
        if host.hardware.fabric
        else set()
    )
    return sorted(
        package
        for package in host.survey.software.packages
        if package in flavored | stale or _READY_BUILT.fullmatch(package) or of_a_branch.fullmatch(package)
    )


def _upstream(version: str) -> str:
    return version.partition("-")[0]


def installed_version(host: Host, driver: Driver) -> str | None:
    version = _upstream(host.survey.software.packages.get(driver.package or "", ""))
    return version if version.startswith(f"{driver.branch}.") else None


def installed(host: Host) -> Driver | None:
    """The driver that the host has, by its packages or else by its module."""
    packages, modules = host.survey.software.packages, host.survey.modules
    for flavor, package in _MODULES.items():
        if re.match(r"\d{3}\.", version := _upstream(packages.get(package, ""))):
            return Driver(int(version[:3]), flavor, "datacenter", "It is installed.", package, version=version)
    return next(filter(None, (Driver.of(each.get("nvidia")) for each in (modules.on_disk, modules.loaded))), None)


def offered_version(host: Host, driver: Driver) -> str | None:
    """The newest version that the driver and all its companions have reached in the repositories."""
    offered, names = host.resolutions.versions("driver"), (*_fabric(host, driver), driver.package)
    return min((_upstream(offered[name]) for name in offered if name in names), key=age, default=None)


def is_held(host: Host, driver: Driver) -> bool:
    return bool(_fabric(host, driver))


def replaces_installed(host: Host, driver: Driver) -> bool:
    found = installed_version(host, driver)
    moves = driver.package in host.survey.software.packages and (not found or driver.version not in (None, found))
    return moves or driver.upgrade or bool(unwanted(host, driver))


def in_place(host: Host, driver: Driver) -> bool:
    packages = host.survey.software.packages
    return (
        not host.missing(wanted(host, driver))
        and not replaces_installed(host, driver)
        and all(_upstream(packages[package]) == driver.version for package in _fabric(host, driver))
    )


def _pins(host: Host, driver: Driver) -> list[dict[str, Any]]:
    """A stream holds a branch, but not one release of it, and on 10 there is none."""
    if driver.package is None:
        return []
    streams = major(host) == "9"
    pins: list[dict[str, Any]] = [
        {"stream": f"nvidia-driver:{driver.branch}-{'open' if driver.flavor == 'open' else 'dkms'}"}
    ] * streams
    if driver.version or not streams:
        names = [*_MODULES.values(), *_WHOLE.values(), _COMPUTE, *_COMPANIONS, *_fabric(host, driver)]
        pins.append({"packages": names, "version": driver.version or f"{driver.branch}.*", "epochs": [0, 3]})
    return pins


def repository(host: Host, driver: Driver) -> Repository:
    return {"name": "driver", "pins": _pins(host, driver)}


def choices(host: Host, driver: Driver) -> list[Choice]:
    version = f"{driver.version}-*" if driver.version else f"{driver.branch}.*"
    expect = [{"packages": [str(driver.package), _COMPUTE], "version": version}]
    return [
        Choice(
            f"{driver.package} {driver.branch}",
            wanted(host, driver),
            unwanted(host, driver),
            _pins(host, driver),
            expect,
        )
    ]


def dkms_names(host: Host, driver: Driver) -> list[str]:
    return ["nvidia", "nvidia-open"]


def alternative(host: Host, driver: Driver) -> str | None:
    return None
