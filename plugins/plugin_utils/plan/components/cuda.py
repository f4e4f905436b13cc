"""The cuda role: the chosen driver and toolkit, and what must load and start at every boot."""

from __future__ import annotations

from ...inputs.values import dotted
from ..context import Context, Section
from ..platforms.debian import drivers as driver_packages
from ..platforms.debian import repositories as cuda_repository
from ..stack import driver, grace, nvswitch, toolkit, vgpu
from . import doca_ofed as doca

_ROLE = "cuda"
_DEBIAN_ALTERNATIVES = {"open": "/usr/lib/nvidia/current-open", "proprietary": "/usr/lib/nvidia/current"}
_DEBIAN_DKMS_NAMES = {"open": "nvidia-current-open", "proprietary": "nvidia-current"}

VARIABLES = (*driver.VARIABLES, *toolkit.VARIABLES, *cuda_repository.VARIABLES, *nvswitch.VARIABLES, *vgpu.VARIABLES)


def plan(ctx: Context) -> Section:
    section = {
        "enabled": ctx.enabled(_ROLE),
        "version": dotted(ctx.toolkit.version),
        "home": ctx.toolkit.home,
        "reason": ctx.toolkit.reason,
    }
    fabric, guest = nvswitch.plan(ctx), vgpu.plan(ctx, ctx.driver)
    if not section["enabled"]:
        return {**section, "fabric": fabric}
    peermem = ctx.rdma.path == "peermem"
    if peermem:
        # The driver's build looks for OFED's symbols; without them it quietly makes a peermem that never loads.
        ctx.require(_ROLE, "doca_ofed", ctx.survey.modules.peer_memory_api, f"OFED built for kernel {ctx.kernel}")
    driver_due = not driver_packages.in_place(ctx, ctx.driver) or bool(guest and guest["install"])
    replaces = driver_packages.replaces_installed(ctx, ctx.driver) or bool(guest and guest["install"])
    install = driver_packages.wanted(ctx, ctx.driver) if driver_due or ctx.survey.software.unfinished_packages else []
    rebuild = _needs_rebuild(ctx)
    return {
        **section,
        "repositories": [
            *cuda_repository.repositories(ctx, ctx.toolkit.version),
            {
                "name": "driver",
                "pins": driver_packages.pins(ctx, ctx.driver),
                "freeze": driver_packages.frozen(ctx, ctx.driver),
            },
        ],
        "install": install + ctx.missing(ctx.toolkit.packages),
        "remove": driver_packages.unwanted(ctx, ctx.driver),
        "replaces_driver": replaces,
        "dkms": {
            "name": [_DEBIAN_DKMS_NAMES[ctx.driver.flavor]] if ctx.platform.own_branch else ["nvidia", "nvidia-srv"],
            "state": "rebuilt" if rebuild else "installed",
            "after": [doca.DKMS_NAME] if peermem else [],
        },
        "builds": ["the NVIDIA kernel modules"] if driver_due or rebuild else [],
        "downloads": [guest["installer"]] if guest and guest["download"] else [],
        "alternative": _alternative(ctx),
        "modules": ["nvidia", "nvidia-uvm", *(["nvidia-peermem"] if peermem else []), *fabric["modules"]],
        "services": ["nvidia-gridd"] if guest else ["nvidia-persistenced", *fabric["services"]],
        "fabric": fabric,
        "vgpu": guest,
        **grace.plan(ctx),
    }


def _needs_rebuild(ctx: Context) -> bool:
    modules = ctx.survey.modules
    stub = ctx.rdma.path == "peermem" and (modules.peermem_is_stub or modules.peermem_misfit)
    return stub or ("nvidia" in modules.on_disk and modules.on_disk["nvidia"].trusted is False)


def _alternative(ctx: Context) -> str | None:
    """Debian's alternative can point at a flavour that is not installed, and then `modprobe nvidia` fails."""
    found, wanted = ctx.survey.software.nvidia_alternative, _DEBIAN_ALTERNATIVES[ctx.driver.flavor]
    return wanted if ctx.platform.own_branch and found not in (None, wanted) else None
