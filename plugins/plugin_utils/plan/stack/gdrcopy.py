"""Whether GDRCopy can work on a host. DPDK's gpudev stands on it."""

from __future__ import annotations

from ..context import Context
from . import kernel


def wanted(ctx: Context) -> bool:
    return ctx.enabled("gdrcopy", default=objection(ctx) is None)


def objection(ctx: Context) -> str | None:
    if ctx.hardware.vgpu:
        return "a vGPU does not let its memory be mapped through BAR1."
    if ctx.hardware.gpus and all(gpu.geforce for gpu in ctx.hardware.gpus):
        return "GeForce cards have no GPUDirect RDMA."
    return cannot_load(ctx)


def cannot_load(ctx: Context) -> str | None:
    if ctx.driver.flavor == "proprietary" and kernel.at_least(ctx, "6.15"):
        return (
            f"from Linux 6.15 gdrdrv needs a GPL-only symbol, so kernel {ctx.kernel} will not load it beside the "
            "proprietary driver. It needs an older kernel, or the open modules."
        )
    return None
