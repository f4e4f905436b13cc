"""The iommu role: the kernel arguments that keep the IOMMU from translating between NIC and GPU."""

from __future__ import annotations

from ....module_utils.boot.arguments import Rules
from ...inputs import values
from ...inputs.variables import optional
from ..context import Context, Section

_ROLE = "iommu"
MODE = optional("iommu_mode", values.choice("passthrough", "off", "unchanged", false="off"))
VARIABLES = (MODE,)

# amd_iommu=on is not a value: that driver starts by itself. Where the vendor is unknown, each ignores the other's.
_ARGUMENTS: dict[tuple[str, str | None], list[str]] = {
    ("passthrough", "intel"): ["intel_iommu=on", "iommu=pt"],
    ("passthrough", "amd"): ["iommu=pt"],
    ("passthrough", "arm"): ["iommu.passthrough=1"],
    ("passthrough", None): ["intel_iommu=on", "iommu=pt"],
    ("off", "intel"): ["intel_iommu=off"],
    ("off", "amd"): ["amd_iommu=off"],
    ("off", None): ["intel_iommu=off", "amd_iommu=off"],
}


def _mode(ctx: Context) -> str:
    # NVIDIA's advice for Grace conflicts from one system to the next, so Arm hosts are left as their vendor set them.
    default = "unchanged" if ctx.arm or ctx.hardware.vgpu else "passthrough"
    return (ctx.settings[MODE] or default) if ctx.enabled(_ROLE) else "unchanged"


def gets_turned_on(ctx: Context) -> bool:
    """Whether the IOMMU is off, and our arguments will start it."""
    survey = ctx.survey
    if _mode(ctx) != "passthrough" or ctx.arm or survey.system.iommu_in_firmware is False:
        return False
    if any(device.iommu_group for device in survey.gpus + survey.nics):
        return False
    # AMD's starts by itself, so only an argument that we drop can have kept it off.
    wanted = Rules.parse(_ARGUMENTS["passthrough", survey.system.cpu_vendor], [])
    faults = wanted.faults(survey.boot.cmdline)
    return any("=off" in fault or "intel_iommu=on" in fault for fault in faults)


def plan(ctx: Context) -> Section:
    mode = _mode(ctx)
    if mode == "unchanged":
        return {"enabled": False, "mode": "unchanged", "arguments": [], "in_effect": True}
    vendor = None if ctx.hardware.image else ctx.survey.system.cpu_vendor
    arguments = _ARGUMENTS.get((mode, "arm" if ctx.arm else vendor), [])
    # With the IOMMU off iommu=pt does nothing, and would only mislead whoever reads the command line.
    absent = ["iommu=pt"] if mode == "off" else []
    in_effect = not Rules.parse(arguments, []).faults(ctx.survey.boot.cmdline)
    no_grub = ctx.survey.boot.grub is False
    if not arguments:
        message = f"Arm has no argument that turns its IOMMU off. Set {MODE.name}=passthrough, or leave it unset."
        ctx.findings.block("iommu_cannot_be_off", message, _ROLE)
    elif mode == "off" and ctx.survey.assigned_devices:
        message = (
            f"{', '.join(ctx.survey.assigned_devices)} is assigned to guests, which needs the IOMMU. "
            f"Leave {MODE.name} unset."
        )
        ctx.findings.block("iommu_cannot_be_off", message, _ROLE)
    elif no_grub and not in_effect:
        message = (
            f"The kernel needs {' '.join(arguments)}, and this host has no /boot/grub/grub.cfg to put that in. "
            f"Add it to your boot loader and reboot, or set {MODE.name}=unchanged."
        )
        ctx.findings.block("no_grub", message, _ROLE)
    return {
        "enabled": True,
        "mode": mode,
        "arguments": arguments,
        "absent": absent,
        "in_effect": in_effect,
        "grub": not no_grub,
    }
