"""Decides whether AWS's installer runs on a host with EFAs, and when its module efa_nv_peermem is built again."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from ....module_utils.base import version_order
from ....module_utils.base.step import Step
from ....module_utils.kernel.dkms import DkmsModule
from ....module_utils.model.rail_kinds import EFA
from ....module_utils.packages.stack import EFA_PEERMEM
from ....module_utils.rails import peer_memory
from ....module_utils.survey.efa import MPI_HOMES
from ...inputs import values
from ...inputs.variables import Variable
from ..context import KEEP, Context, Host
from . import installed

ROLE = "efa"
_NCCL_ROLES = ("nccl_library", "nccl_tests")


@values.reads("a release of AWS's EFA installer")
def _version(value: Any) -> str:
    word = values.matching(r"v?1\.\d+(\.\d+)?", "a release's number, such as 1.50.0")(value).removeprefix("v")
    return word if word.count(".") == 2 else f"{word}.0"


VERSION = Variable("efa_version", _version, "1.50.0").described(
    "The release of AWS's EFA installer. Unset, a host keeps the one that it has."
)


def is_enabled(host: Host) -> bool:
    """The role has work only where the rails are EFAs, so one variable can serve a mixed fleet."""
    return host.hardware.kind is EFA and host.enabled(ROLE)


def is_asked(host: Host) -> bool:
    return host.enabled(ROLE, default=False) or host.settings.named(VERSION) or not host.settings[KEEP]


def installer_is_due(host: Host) -> bool:
    if not is_enabled(host):
        return False
    software = host.survey.software.efa
    if not software.installer:
        return is_asked(host) or _nccl_lacks_plugin(host) or not _works_without_it(host)
    older = version_order.compare(software.installer, host.settings[VERSION]) < 0
    if older and (host.settings.named(VERSION) or not host.settings[KEEP]):
        return True
    # Early releases lack the plugin, and a run with --minimal leaves out both that and MPI.
    asked = host.enabled(ROLE, default=False) and not software.nccl_plugin
    return (asked or _nccl_lacks_plugin(host)) and (older or not software.mpi)


def _nccl_lacks_plugin(host: Host) -> bool:
    """Whether the variables ask for NCCL on the host itself, where it would silently use TCP."""
    asked = any(host.enabled(role, default=False) for role in _NCCL_ROLES)
    return asked and not host.survey.software.efa.nccl_plugin


def release(host: Host) -> str:
    """The one to run. The installer leaves a newer package in place, so it cannot go back."""
    had, wanted = host.survey.software.efa.installer, host.settings[VERSION]
    return had if had and version_order.compare(had, wanted) > 0 else wanted


def _works_without_it(host: Host) -> bool:
    """The kernel's own efa serves jobs that bring libfabric in a container, and reaches the GPUs by DMA-BUF."""
    return not host.hardware.image and installed.has_driver_module(host) and installed.rails_have_verbs(host)


def mpi_home(host: Host) -> str | None:
    """AWS's Open MPI, if the host has or gets it. The distribution's packages conflict with it."""
    return host.survey.software.efa.mpi or (MPI_HOMES[0] if installer_is_due(host) else None)


@dataclass(frozen=True)
class Peermem:
    """What the cuda role does for efa_nv_peermem, so that it moves with the driver however that role is run."""

    steps: list[Step] = field(default_factory=list)
    modules: list[str] = field(default_factory=list)
    trial: list[dict[str, Any]] = field(default_factory=list)


def peermem(ctx: Context, driver_names: list[str]) -> Peermem:
    """It is compiled against the driver's symbols, and DKMS never builds it again for another driver."""
    modules = ctx.survey.modules
    known = [each for each in modules.dkms if each.name == EFA_PEERMEM]
    loaded = EFA.peer_module in modules.loaded
    coming = installer_is_due(ctx) and ROLE in ctx.run.staged
    useful = loaded or (ctx.hardware.kind is EFA and not peer_memory.ruled_out(ctx.survey, ctx.hardware.rails))
    if not ((known or coming) and useful and ctx.driver.flavor == "open"):
        return Peermem()
    moves = _driver_moves(ctx)
    # On somebody else's image, one that does not load is mended only on request, since DMA-BUF may serve its jobs.
    if not (moves or loaded or is_asked(ctx) or installed.of_driver(ctx.survey.software.brought)):
        return Peermem()
    step = DkmsModule([EFA_PEERMEM], kernel=ctx.kernel, after=driver_names if moves or not loaded else [])
    build = {"id": f"{EFA.peer_module} for {ctx.driver.title}, {ctx.kernel}", "name": [EFA_PEERMEM]}
    return Peermem([step], [EFA.peer_module], [build] if any(each.built_for for each in known) else [])


def _driver_moves(ctx: Context) -> bool:
    """Whether the driver that runs is not the one that the host will have."""
    running, staged = ctx.survey.modules.loaded.get("nvidia"), ctx.survey.modules.on_disk.get("nvidia")
    same = running is not None and staged is not None and running.is_build_of(staged)
    replaced = not ctx.driver.adopted and ctx.family.drivers.replaces_installed(ctx, ctx.driver)
    return not same or replaced or ctx.survey.footprint.swap_state is not None
