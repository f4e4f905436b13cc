"""Access Control Services on the bridges that GPUDirect's traffic crosses."""

from __future__ import annotations

from ...module_utils import topology
from . import iommu, values
from .context import Context, Section
from .variables import optional

# Unset, a host goes on as it was, so that a run that forgets the variable does not bring ACS back at the next boot.
CLEAR = optional("acs_clear", values.boolean)
VARIABLES = (CLEAR,)

_BY_KERNEL = "pci=disable_acs_redir="


def plan(ctx: Context) -> Section:
    survey, enabled = ctx.survey, ctx.enabled("acs")
    installed = "acs" in survey.software.boot_services
    staged = [
        word for word in (each.strip("'") for each in survey.boot.next_cmdline or ()) if word.startswith(_BY_KERNEL)
    ]
    asked = installed if ctx.settings[CLEAR] is None else ctx.settings[CLEAR]
    # An image is built in a guest, but judged anew by each machine that boots it.
    obstacle = None if ctx.hardware.image else topology.why_acs_must_stay(survey)
    clear = bool(enabled and asked and not obstacle)
    by_kernel = bool(survey.secure_boot.enabled) and not ctx.hardware.image
    found, physical = topology.acs(survey), not (ctx.hardware.image or survey.system.guest)
    redirecting = found.switch_redirects + found.root_redirects if physical else []
    ports = [
        bridge
        for bridge in survey.bridges
        if physical
        and bridge.address in found.crossed
        and bridge.port_type != "root"
        and bridge.acs_control is not None
    ]
    coming = bool(ports) and not found.switch_redirects and iommu.gets_turned_on(ctx)
    switches = sorted({f"pci:{port.vendor}:{port.device}" for port in ports})
    named = [device for word in staged for device in word.removeprefix(_BY_KERNEL).split(";")]
    arguments = []
    if clear and by_kernel and ports and (found.switch_redirects or coming or staged):
        # The kernel heeds only the last such argument, so one names the user's devices too.
        arguments = [_BY_KERNEL + ";".join(dict.fromkeys([*named, *switches]))]
    if asked and obstacle:
        ctx.findings.warn("acs_kept", f"{CLEAR.name} is not applied. {obstacle}", "acs")
    if not clear and redirecting:
        _announce(ctx, found, topology.acs_cure(survey))
    if not clear and coming and not set(switches) <= set(named):
        _foresee(ctx, [port.address for port in ports])
    undone = ctx.settings[CLEAR] is False and named == switches
    absent = [word for word in staged if (arguments or undone) and word not in arguments]
    return {
        "enabled": enabled and (clear or installed or bool(absent)),
        "clear_at_boot": clear and not by_kernel,
        "clear_now": clear and not by_kernel and bool(redirecting) and survey.system.systemd_running,
        "redirecting": redirecting,
        "arguments": arguments,
        "absent": absent,
    }


def _foresee(ctx: Context, ports: list[str]) -> None:
    loaded = ctx.survey.modules.loaded
    dmabuf = "nvidia" in loaded and loaded["nvidia"].flavor == "open" and any(each.verbs for each in ctx.survey.rdma)
    works = dmabuf or "nvidia_peermem" in loaded or "nv_peer_mem" in loaded
    message = (
        f"The IOMMU is off, and turning it on turns ACS on at the switch ports {', '.join(ports)}, even in passthrough "
        f"mode. GPUDirect's traffic{', which flows now,' * works} would then go through the CPU. "
        f"{topology.acs_cure(ctx.survey)} Or set {iommu.MODE.name}=unchanged to leave the IOMMU off."
    )
    (ctx.findings.block if works else ctx.findings.warn)("iommu_turns_acs_on", message, "iommu")


def _announce(ctx: Context, found: topology.Acs, cure: str) -> None:
    if found.switch_redirects:
        ctx.findings.warn(
            "acs_enabled",
            f"ACS on the switch ports {', '.join(found.switch_redirects)} sends GPUDirect's traffic through the CPU, "
            f"so verification will fail. {cure}",
            "acs",
        )
    if found.root_redirects:
        message = f"ACS on the root ports {', '.join(found.root_redirects)} may slow GPUDirect. {cure}"
        ctx.findings.warn("acs_on_root_port", message, "acs")
