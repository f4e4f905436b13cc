"""The nouveau role: keeps the kernel's own drivers for NVIDIA GPUs from taking the card."""

from __future__ import annotations

from ..context import Context, Section

VARIABLES = ()
MODULES = ("nouveau", "nova", "nova_core")


def plan(ctx: Context) -> Section:
    return {"enabled": ctx.enabled("nouveau"), "modules": list(MODULES)}
