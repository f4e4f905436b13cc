"""What an NVSwitch system needs beside the driver: Fabric Manager, and nvlsm or IMEX."""

from __future__ import annotations

from ...inputs import values
from ...inputs.variables import Variable
from ..catalog.releases import FIRST_DIRECT_FABRIC_BRANCH, FIRST_UNSUFFIXED_FABRIC_BRANCH
from ..context import Driver, Host, Section

_ROLE = "cuda"
_LIBRARIES = {"nvidia-fabricmanager": "libnvidia-fmdrv1", "nvidia-imex": "libnvidia-imex1"}
_NO_NODES: tuple[str, ...] = ()
IMEX_NODES = Variable(
    "cuda_imex_nodes", values.list_of(values.matching(r"[\w.:-]+", "a list of IP addresses or host names")), _NO_NODES
)
VARIABLES = (IMEX_NODES,)


def kind(host: Host) -> str | None:
    """nvswitch, nvlink5 or imex; None on a host that has no fabric to manage."""
    hardware, survey = host.hardware, host.survey
    fabrics = {gpu.model.fabric for gpu in hardware.gpus}
    if hardware.vgpu:
        return None
    if "imex" in fabrics:
        return "imex"
    # A guest manages the switches only if it was given them.
    has_board = hardware.nvswitch or hardware.image or not survey.system.guest
    if ("nvlink5" in fabrics and has_board) or any(nic.switch_manager for nic in survey.nics):
        return "nvlink5"
    return "nvswitch" if hardware.nvswitch else None


def versioned_packages(host: Host, driver: Driver) -> list[str]:
    """The packages that must have exactly the driver's version."""
    fabric = kind(host)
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
    direct = [f"{_service(kind(host))}-direct"] if driver.branch >= FIRST_DIRECT_FABRIC_BRANCH else []
    return versioned + direct + (["nvlsm", "infiniband-diags"] if kind(host) == "nvlink5" else [])


def of_the_other_scheme(package: str, version: str, driver: Driver) -> bool:
    """Whether it is Fabric Manager or IMEX as the branches on the other side of 620 package it."""
    transitional = package in _LIBRARIES and version.startswith(f"{FIRST_DIRECT_FABRIC_BRANCH}-")
    if driver.branch >= FIRST_DIRECT_FABRIC_BRANCH:
        return package in _LIBRARIES and not transitional
    return package in _LIBRARIES.values() or (package.endswith("-direct") and package[:-7] in _LIBRARIES)


def _service(fabric: str | None) -> str:
    return "nvidia-imex" if fabric == "imex" else "nvidia-fabricmanager"


def plan(host: Host) -> Section:
    fabric, nodes = kind(host), host.settings[IMEX_NODES]
    services = ["nvidia-fabricmanager"] if fabric in ("nvswitch", "nvlink5") else []
    if fabric and host.platform.own_branch:
        message = (
            f"CUDA does not start on an NVSwitch system without Fabric Manager, which {host.platform.name} does not "
            "package. Use Ubuntu, or install the driver and Fabric Manager yourself and set cuda_enabled=false."
        )
        host.findings.block("fabric_manager_unavailable", message, _ROLE)
    if fabric == "imex" and nodes:
        services.append("nvidia-imex")
    elif fabric == "imex":
        message = (
            f"IMEX is installed but not started. For NVLink between hosts, list the domain's hosts in "
            f"{IMEX_NODES.name}, unless your scheduler starts IMEX for each job."
        )
        host.findings.warn("imex_not_configured", message, _ROLE)
    return {
        "kind": fabric,
        "services": services,
        "imex_nodes": list(nodes) if fabric == "imex" else [],
        # nvlsm reaches the switches through a ConnectX bridge.
        "modules": ["ib_umad"] if fabric == "nvlink5" else [],
    }
