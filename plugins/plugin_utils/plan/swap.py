"""Replacing what works: what moves and what goes, what is compiled first, and what is kept as the way back."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, TypedDict

from ...module_utils.packages.stack import of_stack, worth_keeping
from ..inputs import values
from ..inputs.values import dotted
from ..inputs.variables import Variable
from .context import KEEP, Context, Host
from .section import Sections
from .stack import doca
from .stack.driver import is_named

TRIAL = Variable("gpudirect_trial_builds", values.boolean, True)
ALLOW_REMOVAL = Variable("gpudirect_allow_removal", values.boolean, False)
VARIABLES = (TRIAL, ALLOW_REMOVAL)

_ROLES = ("doca_ofed", "cuda")


class Swap(TypedDict):
    needed: bool
    keep: dict[str, str]
    packages: dict[str, dict[str, str]]
    ends_with: str | None


class Trial(TypedDict):
    needed: bool
    modules: list[dict[str, Any]]
    fetch_gdrcopy: bool
    fetch_guest_driver: bool


def at_stake(host: Host) -> bool:
    """Whether the host has a driver or an OFED to lose."""
    modules = host.survey.modules
    return bool(
        {"nvidia", "mlx_compat"} & {*modules.loaded, *modules.on_disk}
        or any(of_stack(each.name) and each.built_for for each in modules.dkms)
    )


def moves(ctx: Context, sections: Sections) -> list[dict[str, str]]:
    """Each component whose version changes. One that only a default moves gets a warning."""
    found = []
    for role, what, old, new, named in _moves(ctx, sections):
        found.append({"what": what, "from": old, "to": new})
        if not (named or ctx.settings[KEEP]):
            message = (
                f"No version is named, so the default moves {what} from {old} to {new}. "
                f"Set {KEEP.name}=true to keep what is installed wherever it suits the hardware."
            )
            ctx.findings.warn("default_replaces_installed", message, role)
    return found


def _moves(ctx: Context, sections: Sections) -> Iterator[tuple[str, str, str, str, bool]]:
    driver, cuda, gdrcopy = ctx.driver, sections["cuda"], sections["gdrcopy"]
    had = ctx.family.drivers.installed(ctx)
    if (
        cuda["enabled"]
        and had
        and (cuda["replaces_driver"] or (had.branch, had.flavor) != (driver.branch, driver.flavor))
    ):
        new = driver.version or ctx.family.drivers.offered_version(ctx, driver) or driver.branch
        named = driver.kind == "vgpu" or is_named(ctx)
        yield "cuda", "the NVIDIA driver", f"{had.flavor} {had.version or had.branch}", f"{driver.flavor} {new}", named
    toolkits = [each.version for each in ctx.survey.software.toolkits]
    if cuda["enabled"] and toolkits and dotted(ctx.toolkit.version) not in toolkits:
        # The old toolkit stays on disk.
        yield "cuda", "CUDA", " and ".join(toolkits), dotted(ctx.toolkit.version), True
    if ctx.rdma.ofed and (old := doca.replaced_release(ctx)):
        yield "doca_ofed", "DOCA", old, doca.version(ctx), ctx.settings.named(doca.VERSION)
    releases = [each.version for each in ctx.survey.modules.dkms if each.name == "gdrdrv"]
    if gdrcopy.get("dkms") and releases and gdrcopy["dkms"]["version"] not in releases:
        yield "gdrcopy", "GDRCopy", " and ".join(releases), gdrcopy["dkms"]["version"], True


def removals(ctx: Context, sections: Sections) -> list[str]:
    """Every package that will go."""
    names = [name for role in ctx.run.staged for name in sections[role].get("remove", [])]
    for role in sorted(ctx.run.staged):
        removed = ctx.resolutions.removed([role])
        names += removed
        if (others := [name for name in removed if not of_stack(name)]) and not ctx.settings[ALLOW_REMOVAL]:
            message = (
                f"The packages of the {role} role would remove {', '.join(others)}, which is no part of the "
                f"GPU or RDMA stack. If the host can do without that, set {ALLOW_REMOVAL.name}=true."
            )
            ctx.findings.block("removes_other_packages", message, role)
    return sorted(set(names))


def plan(ctx: Context, sections: Sections) -> Swap:
    roles = [role for role in _ROLES if role in ctx.run.staged and sections[role]["enabled"]]
    replaced = ctx.resolutions.replaced(roles)
    old = worth_keeping({name: versions[0] for name, versions in replaced.items()}, ctx.resolutions.removed(roles))
    swapping = at_stake(ctx) and bool(old or any(sections[role].get("install") for role in roles if role != "cuda"))
    if swapping and (lacking := [name for name in ctx.resolutions.unobtainable if name in old]):
        message = (
            f"The host's repositories no longer have the installed version of {', '.join(lacking)}. Should the swap "
            f"fail, it cannot be rolled back. To allow that, put its file in {ctx.family.words['cache']}."
        )
        ctx.findings.warn("no_way_back", message, *roles)
    last = next((role for role in reversed(roles) if role in ctx.run.at_work), None)
    return {
        "needed": bool(last) and (swapping or ctx.survey.footprint.swap_begun),
        "keep": old if swapping else {},
        "packages": {name: {"from": was, "to": new} for name, (was, new) in replaced.items() if new},
        "ends_with": last,
    }


def trial(ctx: Context, sections: Sections) -> Trial:
    """A half-installed stack has nothing left to lose, and only going on can repair it."""
    half_installed = any(map(of_stack, ctx.survey.software.unfinished_packages))
    wanted = ctx.settings[TRIAL] and ctx.survey.live and at_stake(ctx) and not half_installed
    modules = list(_chain(ctx, sections)) if wanted else []
    answer = ctx.run.trial or {}
    tried = {module["id"] for module in modules} <= set(answer.get("tried", []))
    if modules and tried and (failure := answer.get("failure")):
        message = f"A trial build in scratch space failed, so what works stays. {failure['msg']}"
        ctx.findings.block(failure["cause"] or "trial_build_failed", message, *_ROLES, "gdrcopy")
    return {
        "needed": not tried and ctx.run.applied,
        "modules": modules,
        "fetch_gdrcopy": any(module.get("archive") for module in modules),
        "fetch_guest_driver": any(module.get("installer") for module in modules),
    }


def _chain(ctx: Context, sections: Sections) -> Iterator[dict[str, Any]]:
    """What is replaced, and all that is built against it, in the order of the builds."""
    ofed, cuda, gdrcopy = (
        sections[role] if role in ctx.run.staged and sections[role]["enabled"] else {} for role in (*_ROLES, "gdrcopy")
    )
    new_ofed = bool(ofed.get("install"))
    for name in (*ofed["dkms"]["name"], *ofed["storage_modules"]) if new_ofed else ():
        yield {"id": f"{name} of DOCA {ofed['version']} for {ctx.kernel}", "name": [name]}
    new_driver = bool(cuda) and (cuda["replaces_driver"] or ctx.driver.package in cuda["install"])
    driver = f"{ctx.driver.flavor} {ctx.driver.version or ctx.driver.branch}"
    had_driver = ctx.family.drivers.installed(ctx) is not None
    if cuda and had_driver and (new_driver or (new_ofed and ctx.rdma.path == "peermem")):
        guest = cuda["vgpu"] if cuda["vgpu"] and cuda["vgpu"]["install"] else None
        installer = {key: guest["driver"][key] for key in ("installer", "source")} if guest else {}
        yield {"id": f"{driver} for {ctx.kernel}", "name": cuda["dkms"]["name"], **installer}
    had_gdrdrv = any(each.name == "gdrdrv" and each.built_for for each in ctx.survey.modules.dkms)
    if had_gdrdrv and gdrcopy.get("dkms") and (new_driver or gdrcopy["build"]):
        version, build = gdrcopy["dkms"]["version"], gdrcopy["build"]
        source = {key: build[key] for key in ("archive", "recipe")} if build else {}
        yield {"id": f"gdrdrv {version} for {driver}, {ctx.kernel}", "name": ["gdrdrv"], "version": version, **source}
