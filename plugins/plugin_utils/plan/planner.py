"""The plan: a pure function from a survey and the user's variables to everything that the roles will do."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict
from typing import Any, Protocol

from ...module_utils.survey.model import Survey
from ..inputs.findings import Finding, Findings
from ..inputs.variables import Settings, Variable, misspelt, switch
from . import context, disk, hardware, preflight, reboot, rollout, source_fixes, swap
from .components import acs, bluefield, cuda, dkms, gdrcopy, iommu, nccl, nouveau, perftest
from .components import doca_ofed as doca
from .components import dpdk_gpudev as dpdk
from .context import PROXY, REBOOT, Context, Host, Run, Section
from .platforms.debian.releases import CPUS, PLATFORMS, Cpu, Platform
from .resolution import Resolutions
from .stack import driver, rdma, toolkit


class Component(Protocol):
    """One file of this package for each role."""

    @property
    def VARIABLES(self) -> Iterable[Variable[Any]]: ...  # noqa: N802

    @property
    def plan(self) -> Callable[[Context], Section]: ...


# By role, in the order in which site.yml runs them.
COMPONENTS: dict[str, Component] = {
    "dkms": dkms,
    "doca_ofed": doca,
    "rdma_core": rdma,
    "cuda": cuda,
    "gdrcopy": gdrcopy,
    "dpdk_gpudev": dpdk,
    "perftest": perftest,
    "nouveau": nouveau,
    "iommu": iommu,
    "acs": acs,
    "bluefield": bluefield,
    "nccl": nccl,
}
SHARED_VARIABLES: tuple[Variable[Any], ...] = (
    *context.VARIABLES,
    *hardware.VARIABLES,
    *reboot.VARIABLES,
    *rollout.VARIABLES,
    *source_fixes.VARIABLES,
    *swap.VARIABLES,
)


def variables_of(role: str) -> list[Variable[Any]]:
    return [switch(role), *COMPONENTS[role].VARIABLES]


def variable_names() -> list[str]:
    return [each.name for each in (*SHARED_VARIABLES, *(each for role in COMPONENTS for each in variables_of(role)))]


def make_plan(survey: Survey, given: Mapping[str, Any], run: Run | None = None) -> dict[str, Any]:
    """Without `run`, plan for every role."""
    run = run or Run(frozenset(COMPONENTS), frozenset(COMPONENTS))
    findings = Findings()
    ctx = _choose_stack(survey, _settings(given, findings), findings, run)
    sections = {role: component.plan(ctx) for role, component in COMPONENTS.items()}
    active = {role: section for role, section in sections.items() if section["enabled"]}
    staged = [section for role, section in active.items() if role in run.staged]
    questions = preflight.plan(ctx, active)
    disk.check(ctx, [role for role, section in active.items() if section.get("install") or section.get("builds")])
    turn = rollout.plan(ctx, sections)
    changes = {
        "source_fixes": source_fixes.plan(ctx, sections),
        "dkms_overrides": source_fixes.overrides(ctx, sections),
        "moves": swap.moves(ctx, sections),
        "removes": swap.removals(ctx, sections),
        "swap": swap.plan(ctx, sections),
    }
    trial = swap.trial(ctx, sections)
    blockers = [each for each in findings.blockers if _counts(each, run, active)]
    return {
        "format": 1,
        "kernel": ctx.kernel,
        "kernel_args": [argument for section in sections.values() for argument in section.get("arguments", [])],
        "driver": asdict(ctx.driver),
        "rdma_path": ctx.rdma.path,
        "rdma_possible": ctx.rdma.possible,
        "rdma_reason": ctx.rdma.reason,
        **sections,
        **changes,
        "reboot": reboot.plan(ctx, sections),
        "rollout": turn,
        "image": ctx.hardware.image,
        "start_now": _can_start_now(ctx, sections),
        "proxy": ctx.settings[PROXY],
        "environment": ctx.environment,
        # All at once, before the first package: a source of the user's that one of ours replaces may be breaking apt.
        "repositories": [each for section in staged for each in section.get("repositories", [])],
        "fetches": _fetches(staged),
        "preflight": {**questions, "needed": questions["needed"] and not blockers},
        "trial": {**trial, "needed": trial["needed"] and not blockers},
        "staged": sorted(run.staged),
        "warnings": [each.to_dict() for each in findings.warnings if each.concerns(run.staged)],
        "blockers": [each.to_dict() for each in blockers],
    }


def _counts(blocker: Finding, run: Run, active: Mapping[str, Section]) -> bool:
    if blocker.id == "bad_value":
        # It counts even when, without that value, its role would be off.
        return not run.roles or blocker.concerns(run.roles)
    heeded = run.roles & active.keys()
    return bool(heeded) and blocker.concerns(heeded)


def _settings(given: Mapping[str, Any], findings: Findings) -> Settings:
    settings = Settings(findings)
    settings.load(SHARED_VARIABLES, given)
    for role in COMPONENTS:
        settings.load(variables_of(role), given, role)
    for name, meant in misspelt(given, [*variable_names(), "gpudirect_root"]).items():
        findings.warn(
            "misspelt_variable", f"{name} is not a variable of ours, and has no effect. Did you mean {meant}?"
        )
    return settings


def _choose_stack(survey: Survey, settings: Settings, findings: Findings, run: Run) -> Context:
    if run.applied and not survey.live:
        findings.block("captured_tree", "gpudirect_root is for plan.yml and verify.yml. Unset it to change a host.")
    devices = hardware.choose(survey, settings, findings)
    if devices.image and settings[REBOOT] != "never":
        message = f"{hardware.TARGET_GPU.name} stages an image for other hardware. Set {REBOOT.name}=never with it."
        findings.block("image_needs_no_reboot", message)
    platform, cpu = _platform(survey, findings)
    host = Host(survey, settings, findings, run, platform, cpu, devices, Resolutions(run.preflight, findings))
    chosen = driver.choose(host)
    return Context(**vars(host), driver=chosen, toolkit=toolkit.choose(host, chosen), rdma=rdma.choose(host, chosen))


def _platform(survey: Survey, findings: Findings) -> tuple[Platform, Cpu]:
    """Where either is unsupported or unknown, planning goes on with the first row, to find the other blockers."""
    system, first = survey.system, next(iter(PLATFORMS.values()))
    platform = PLATFORMS.get((system.os_id or "", system.os_version or ""))
    if system.os_id is None:
        findings.warn("os_unknown", f"There is no /etc/os-release, so the plan assumes {first.name}.")
    elif platform is None:
        supported = ", ".join(each.name for each in PLATFORMS.values())
        found = " ".join(filter(None, (system.os_id, system.os_version)))
        findings.block("unsupported_os", f"This host runs {found}. Install one of {supported}.")
    if system.arch not in (None, *CPUS):
        findings.block("unsupported_architecture", f"This host is {system.arch}. Use one of {', '.join(CPUS)}.")
    return platform or first, CPUS.get(system.arch or "", CPUS["x86_64"])


def _can_start_now(ctx: Context, sections: Mapping[str, Section]) -> bool:
    """Whether the staged modules and services can start safely without a reboot."""
    booted = ctx.survey.live and ctx.survey.system.systemd_running and not ctx.hardware.image
    return booted and not any(reboot.module_reasons(ctx, sections))


def _fetches(sections: Iterable[Section]) -> list[str]:
    """Every repository and file that the host fetches, besides its distribution's own sources."""
    found: list[str | None] = []
    for section in sections:
        for repository in section.get("repositories", []):
            found += [repository.get("url"), repository.get("local_deb"), *repository.get("key_urls", [])]
        found += section.get("downloads", [])
    return list(dict.fromkeys(filter(None, found)))
