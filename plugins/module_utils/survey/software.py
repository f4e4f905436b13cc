"""Installed packages, CUDA toolkits, and a driver from NVIDIA's own installer."""

from __future__ import annotations

import re

from ..packages.apt.database import package_names
from .model import Software, Toolkit
from .tree import Tree

_WATCHED = re.compile(r"nvidia|cuda|doca|mlnx|ofed|mft|dkms|gdr|nvlsm|nvsdm|rshim|^linux-(image|headers)-")
_SETTLED = ("installed", "triggers-pending", "triggers-awaited")
_GONE = ("not-installed", "config-files")


def read(tree: Tree) -> Software:
    stanzas = (
        dict(re.findall(r"^(Package|Status|Version|Depends|Provides): (.*)$", stanza, re.MULTILINE))
        for stanza in (tree.text("/var/lib/dpkg/status") or "").split("\n\n")
    )
    installed, unfinished, present = {}, [], []
    for stanza in stanzas:
        state = stanza.get("Status", "not-installed").rpartition(" ")[2]
        if state in _SETTLED:
            installed[stanza["Package"]] = stanza.get("Version", "")
        elif state not in _GONE:
            unfinished.append(stanza["Package"])
        if state not in _GONE:
            present.append(stanza)
    return Software(
        packages={name: version for name, version in installed.items() if _WATCHED.search(name)},
        other_packages=" ".join(name for name in installed if not _WATCHED.search(name)),
        unfinished_packages=list(dict.fromkeys(unfinished + _lacking_a_dependency(present))),
        boot_services=tree.names("/usr/local/libexec/gpudirect"),
        runfile_driver=runfile_driver(tree),
        nvidia_alternative=tree.link("/etc/alternatives/nvidia"),
        toolkits=_toolkits(tree, installed.get("nvidia-cuda-toolkit")),
    )


def _lacking_a_dependency(stanzas: list[dict[str, str]]) -> list[str]:
    """Packages of the stack from under which another was removed by force."""
    offered = {name for each in stanzas for name in (each["Package"], *package_names(each.get("Provides", "")))}
    return [
        each["Package"]
        for each in stanzas
        if _WATCHED.search(each["Package"])
        and any(offered.isdisjoint(package_names(choice)) for choice in each.get("Depends", "").split(",") if choice)
    ]


def runfile_driver(tree: Tree) -> str | None:
    if not tree.exists("/usr/bin/nvidia-uninstall"):
        return None
    # The installer's record of what it replaced begins with its version.
    return next(iter(tree.lines("/var/lib/nvidia/log")), "unknown")


def _toolkits(tree: Tree, distribution_version: str | None) -> list[Toolkit]:
    found = [Toolkit(name[5:], f"/usr/local/{name}") for name in tree.names("/usr/local", "cuda-[0-9]*.[0-9]*")]
    if match := re.match(r"\d+\.\d+", distribution_version or ""):
        found.append(Toolkit(match[0], "/usr"))
    return [toolkit for toolkit in found if tree.exists(f"{toolkit.home}/bin/nvcc")]
