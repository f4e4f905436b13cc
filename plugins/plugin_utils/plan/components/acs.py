"""Access Control Services on the bridges that GPUDirect's traffic crosses."""

from __future__ import annotations

from ....module_utils import topology
from ....module_utils.survey.model import PciDevice
from ...inputs import values
from ...inputs.expectations import rails
from ...inputs.variables import optional
from ..component import Component, role_file
from ..context import Context
from ..section import Section, Wants
from ..stack import iommu

# Unset, a host goes on as it was, so that a run that forgets the variable does not bring ACS back at the next boot.
CLEAR = optional("acs_clear", values.boolean)

_BY_KERNEL = "pci=disable_acs_redir="


class Acs(Section, total=False):
    clear_at_boot: bool
    clear_now: bool
    redirecting: list[str]
    absent: list[str]


def plan(ctx: Context) -> Acs:
    survey, enabled = ctx.survey, ctx.enabled("acs")
    installed = "acs" in survey.software.boot_services
    asked = installed if ctx.settings[CLEAR] is None else ctx.settings[CLEAR]
    obstacle = _obstacle(ctx)
    clear = bool(enabled and asked and not obstacle)
    # An image is built in a guest, but judged anew by each machine that boots it.
    unseen = ctx.hardware.image or survey.system.guest
    found = topology.Acs([], [], [], []) if unseen else topology.acs(survey, rails(ctx.settings))
    redirecting = found.switch_redirects + found.root_redirects
    ports = [
        bridge
        for bridge in survey.bridges
        if bridge.address in found.crossed and bridge.port_type != "root" and bridge.acs_control is not None
    ]
    coming = bool(ports) and not found.switch_redirects and iommu.gets_turned_on(ctx)
    if asked and obstacle:
        ctx.findings.warn("acs_kept", f"{CLEAR.name} is not applied. {obstacle}", "acs")
    if not clear and redirecting:
        _announce(ctx, found, obstacle or topology.acs_cure(survey))
    if not clear and coming and not _staged(ctx):
        _foresee(ctx, [port.address for port in ports])
    by_service = clear and not _locked_down(ctx)
    by_kernel = clear and _locked_down(ctx) and bool(found.switch_redirects or coming or _staged(ctx))
    arguments, absent = _arguments(ctx, ports, by_kernel)
    now = by_service and bool(redirecting) and survey.system.systemd_running
    wants = Wants(
        boot_service={
            "name": "acs",
            "state": "present" if by_service else "absent",
            "description": "Clear ACS between GPUs and RDMA NICs",
            "script": f"#!/usr/bin/env python3\n{role_file('acs', 'clear_acs.py')}",
            "before": ["kubelet.service", "slurmd.service"],
            "run_now": now,
        }
    )
    if arguments or absent:
        wants["kernel_arguments"] = {"present": arguments, "absent": absent}
    return {
        "enabled": enabled and (clear or installed or bool(absent)),
        "wants": wants,
        "clear_at_boot": by_service,
        "clear_now": now,
        "repairs": ["ACS, which is on now"] if now else [],
        "redirecting": redirecting,
        "arguments": arguments,
        "absent": absent,
    }


def _locked_down(ctx: Context) -> bool:
    return bool(ctx.survey.secure_boot.enabled) and not ctx.hardware.image


def _obstacle(ctx: Context) -> str | None:
    obstacle = None if ctx.hardware.image else topology.why_acs_must_stay(ctx.survey)
    if not obstacle and _locked_down(ctx) and ctx.survey.boot.grub is False:
        return f"Under Secure Boot it takes {_BY_KERNEL}pci:VENDOR:DEVICE. Add that to your boot loader."
    return obstacle


def _staged(ctx: Context) -> list[str]:
    words = (word.strip("'") for word in ctx.survey.boot.next_cmdline or ())
    return [word for word in words if word.startswith(_BY_KERNEL)]


def _arguments(ctx: Context, ports: list[PciDevice], wanted: bool) -> tuple[list[str], list[str]]:
    """The kernel arguments to set, and those to take away."""
    staged = _staged(ctx)
    named = [device for word in staged for device in word.removeprefix(_BY_KERNEL).split(";")]
    switches = sorted({f"pci:{port.vendor}:{port.device}" for port in ports})
    if wanted and switches:
        # The kernel heeds only the last such argument, so ours names the user's devices too.
        argument = _BY_KERNEL + ";".join(dict.fromkeys([*named, *switches]))
        return [argument], [word for word in staged if word != argument]
    return [], staged if ctx.settings[CLEAR] is False and named == switches else []


def _foresee(ctx: Context, ports: list[str]) -> None:
    loaded = ctx.survey.modules.loaded
    dmabuf = "nvidia" in loaded and loaded["nvidia"].flavor == "open" and any(each.verbs for each in ctx.survey.rdma)
    works = dmabuf or "nvidia_peermem" in loaded or "nv_peer_mem" in loaded
    message = (
        f"Turning the IOMMU on turns ACS on too, even in passthrough mode. GPUDirect's traffic"
        f"{', which flows now,' * works} would then go through the CPU. {topology.acs_cure(ctx.survey)} "
        f"Or set {iommu.MODE.name}=unchanged to leave the IOMMU off. The switch ports are {', '.join(ports)}."
    )
    (ctx.findings.block if works else ctx.findings.warn)("iommu_turns_acs_on", message, "iommu")


def _announce(ctx: Context, found: topology.Acs, cure: str) -> None:
    if found.switch_redirects:
        ctx.findings.warn(
            "acs_enabled",
            f"ACS sends GPUDirect's traffic through the CPU, so verification will fail. {cure} "
            f"The switch ports are {', '.join(found.switch_redirects)}.",
            "acs",
        )
    if found.root_redirects:
        message = f"ACS on root ports may slow GPUDirect. {cure} The ports are {', '.join(found.root_redirects)}."
        ctx.findings.warn("acs_on_root_port", message, "acs")


COMPONENT = Component(plan, (CLEAR,), needs=("iommu",), checks=("acs",))
