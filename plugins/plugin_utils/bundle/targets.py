"""The hosts that a bundle is for: as they were surveyed or captured, or as variables describe them."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ...module_utils.base.commands import Runner
from ...module_utils.base.errors import HostError
from ...module_utils.base.programs import Programs
from ...module_utils.capture.unpack import opened
from ...module_utils.model.host import Boot, Survey, System
from ...module_utils.survey.host import survey
from ..inputs import values
from ..inputs.variables import Settings, Variable, optional
from ..plan.catalog.pci_ids import GRACE_ATTACHED, among
from ..plan.hardware import TARGET_GPU
from ..plan.platforms.supported import PLATFORMS
from ..plan.registry import OWNED_FILES

_NAMES = {"alma": "almalinux", "rockylinux": "rocky"}
_ARCHITECTURES = {"x8664": "x86_64", "amd64": "x86_64", "aarch64": "aarch64", "arm64": "aarch64"}


@values.reads("a distribution with its release")
def _system(value: Any) -> tuple[str, str]:
    if found := re.fullmatch(r"([a-z]+)((\d+)(?:\.\d+)?)", values.joined(values.text(value)), re.ASCII):
        name = _NAMES.get(found[1], found[1])
        if (name, found[2]) in PLATFORMS or (name, found[3]) in PLATFORMS:
            return name, found[2]
    raise values.BadValueError(f"is not one of {', '.join(map(''.join, PLATFORMS))}")


@values.reads("x86_64 or aarch64")
def _architecture(value: Any) -> str:
    if (word := values.joined(values.text(value))) not in _ARCHITECTURES:
        raise values.BadValueError("is not x86_64 (amd64) or aarch64 (arm64)")
    return _ARCHITECTURES[word]


OS = optional("gpudirect_target_os", _system).described(
    "The distribution of a host that is not to be contacted, such as V(ubuntu24.04) or V(rocky9). It needs "
    "C(gpudirect_target_gpu), and takes the other C(gpudirect_target_*) variables."
)
ARCH = optional("gpudirect_target_arch", _architecture).described(
    "That host's CPU. Unset, V(aarch64) for a GPU that comes with Grace, and otherwise V(x86_64)."
)
KERNEL = optional("gpudirect_target_kernel", values.matching(r"\d+\.\d+[\w.+~-]*", "a kernel's release")).described(
    "That host's kernel, as C(uname -r) shows it. It decides which DOCA the host gets."
)
PRUNE = Variable("gpudirect_bundle_prune", values.boolean, False).described(
    "Whether to delete what an earlier run put in the bundle, and the hosts of this run do not need."
)
VARIABLES: tuple[Variable[Any], ...] = (OS, ARCH, KERNEL, PRUNE)


@dataclass(frozen=True)
class Target:
    survey: Survey
    # The user's variables, with their secrets.
    given: Mapping[str, Any]


def described(given: Mapping[str, Any]) -> Survey | None:
    """A fresh host, if the variables describe one."""
    settings = Settings.read((*VARIABLES, TARGET_GPU), given, HostError)
    if not (system := settings[OS]):
        if named := [each.name for each in (ARCH, KERNEL) if settings.named(each)]:
            raise HostError(f"{named[0]} describes a host that is not contacted, which needs {OS.name} too.")
        return None
    if not settings[TARGET_GPU]:
        raise HostError(f"{OS.name} describes a host that is not contacted, which needs {TARGET_GPU.name} too.")
    grace = any(among(gpu.device, GRACE_ATTACHED) for gpu in settings[TARGET_GPU])
    arch = settings[ARCH] or ("aarch64" if grace else "x86_64")
    return Survey(system=System(*system, arch, x86_64_v3=arch == "x86_64"), boot=Boot(next_kernel=settings[KERNEL]))


def captured(path: str) -> Survey:
    with opened(path) as tree:
        return survey(tree, Runner(Programs()), owned=OWNED_FILES)
