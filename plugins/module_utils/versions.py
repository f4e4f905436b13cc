"""The versions that a host has, under the names by which they are locked, verified and compared."""

from __future__ import annotations

import re
from collections.abc import Mapping

from .survey.model import Survey
from .topology import physical_nics

DOCA_PROFILES = ("doca-ofed", "doca-networking", "doca-all")
TITLES = {
    "driver": "the driver",
    "driver_branch": "the driver's branch",
    "driver_flavor": "the driver's flavour",
    "cuda": "CUDA",
    "doca": "DOCA",
    "gdrcopy": "GDRCopy",
    "dpdk": "DPDK",
    "kernel": "the kernel",
    "nic_firmware": "the NICs' firmware",
}


def found(survey: Survey) -> dict[str, list[str]]:
    """An empty list is a part that the host lacks. What a captured tree cannot tell is left out."""
    software, driver = survey.software, survey.modules.loaded.get("nvidia")
    devices = {name for nic in physical_nics(survey) for name in nic.rdma_devices}
    toolkits = {each.version for each in software.toolkits}
    toolkits |= {
        f"{match[1]}.{match[2]}"
        for name in software.packages
        if (match := re.fullmatch(r"cuda-toolkit-(\d+)-(\d+)", name))
    }
    installed = {
        "cuda": sorted(toolkits),
        "doca": re.findall(r"^\d+\.\d+\.\d+", next(filter(None, map(software.packages.get, DOCA_PROFILES)), "")),
        "gdrcopy": [each.version for each in survey.modules.dkms if each.name == "gdrdrv"],
        "dpdk": [survey.builds.dpdk] if survey.builds.dpdk else [],
    }
    running = {
        "driver": [driver.version] if driver and driver.version else [],
        "driver_branch": [driver.version[:3]] if driver and driver.version else [],
        "driver_flavor": [driver.flavor] if driver else [],
    }
    known = {
        "kernel": [survey.boot.running_kernel] if survey.boot.running_kernel else [],
        "nic_firmware": sorted({each.firmware for each in survey.rdma if each.name in devices and each.firmware}),
    }
    has_database = survey.live or bool(software.packages or software.other_packages)
    return {
        **{name: values for name, values in installed.items() if values or has_database},
        **{name: values for name, values in running.items() if values or survey.live},
        **{name: values for name, values in known.items() if values},
    }


def differences(survey: Survey, named: Mapping[str, str]) -> dict[str, str]:
    """What the host has in place of each named version. A name that is no part's is a package's."""
    parts, packages, wrong = found(survey), survey.software.packages, {}
    for name, wanted in named.items():
        have = parts.get(name) if name in TITLES else [packages[name]] if name in packages else [] if packages else None
        # A host may have several toolkits, and a fleet several kinds of card.
        if have is not None and not (
            set(have) <= set(wanted.split(" or ")) if name == "nic_firmware" else wanted in have
        ):
            wrong[name] = " and ".join(have) or "missing"
    return wrong
