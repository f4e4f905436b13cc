"""GDRCopy: its library and tools, and the module gdrdrv through DKMS."""

from __future__ import annotations

from pathlib import Path

from ....module_utils.builds.recipe import Recipe
from ....module_utils.survey.boot import version_key
from ..context import Context, Section
from ..stack.sources import Source, Upstream, unless_named

ROLE = "gdrcopy"
UPSTREAM = Upstream(
    ROLE,
    "GDRCopy",
    "NVIDIA/gdrcopy",
    default="2.5.2",
    trees={
        "2.4.4": "fca64c29d08a1b67323a59bca5c4363c10351865",
        "2.5.1": "f1ba2489f5b80fdf1b29e8d31cc4990f35514fd5",
        "2.5.2": "62ee051cb11f4284916021c371b5a10df051a2f6",
        "2.6": "6116cf78e9ea934379af84c15b4b61c12deba554",
    },
    duration="about a minute",
)
VARIABLES = UPSTREAM.variables

DKMS_SCRIPT = Path(__file__).with_name("gdrdrv-dkms-build.sh")
_DKMS_CONF = """\
PACKAGE_NAME="gdrdrv"
PACKAGE_VERSION="{version}"
BUILT_MODULE_NAME[0]="gdrdrv"
DEST_MODULE_LOCATION[0]="/updates/dkms"
AUTOINSTALL="yes"
MAKE[0]="sh ./dkms-build.sh $kernelver {source}"
"""


def wanted(ctx: Context) -> bool:
    return ctx.enabled(ROLE, default=objection(ctx) is None)


def objection(ctx: Context) -> str | None:
    if ctx.hardware.vgpu:
        return "a vGPU does not let its memory be mapped through BAR1."
    if ctx.hardware.gpus and all(gpu.geforce for gpu in ctx.hardware.gpus):
        return "GeForce cards have no GPUDirect RDMA."
    return _cannot_load(ctx)


def _cannot_load(ctx: Context) -> str | None:
    if ctx.driver.flavor == "proprietary" and version_key(ctx.kernel or "") >= (6, 15):
        return (
            f"from Linux 6.15 gdrdrv needs a GPL-only symbol, so kernel {ctx.kernel} will not load it beside the "
            "proprietary driver. It needs an older kernel, or the open modules."
        )
    return None


def plan(ctx: Context) -> Section:
    if not unless_named(ctx, ROLE, objection(ctx), ctx.findings.block if _cannot_load(ctx) else ctx.findings.warn):
        return {"enabled": False}
    modules = ctx.survey.modules
    ctx.require(ROLE, "cuda", "nvidia" in modules.on_disk, f"the NVIDIA driver for kernel {ctx.kernel}")
    state = {"missing_now": not ctx.survey.builds.gdrdrv_node}
    if ctx.survey.software.has("gdrdrv-dkms"):
        message = "GDRCopy comes from NVIDIA's own packages here, which are left as they are. To have it built from "
        ctx.findings.warn("gdrcopy_packaged", message + "source, purge gdrdrv-dkms and libgdrapi.", ROLE)
        return {"enabled": True, "install": [], "build": None, "dkms": None, **state}

    source = UPSTREAM.source(ctx)
    _check_release(ctx, source)
    version = source.version or "local"
    dkms = {"version": version, "state": "rebuilt" if _module_is_stale(ctx, source) else "installed"}
    return UPSTREAM.section(ctx, source, _recipe(ctx, source, version), ["build-essential"]) | {"dkms": dkms, **state}


def _check_release(ctx: Context, source: Source) -> None:
    kernel = version_key(ctx.kernel or "")
    for lacks, what in (
        (source.older_than(2, 5, 1) and ctx.toolkit.version >= (13, 0), "with CUDA 13"),
        (source.older_than(2, 5, 2) and kernel >= (6, 15), f"for kernel {ctx.kernel}"),
    ):
        if lacks:
            message = f"GDRCopy {source.version} does not build {what}. Leave gdrcopy_version unset."
            ctx.findings.block("gdrcopy_too_old", message, ROLE)


def _recipe(ctx: Context, source: Source, version: str) -> Recipe:
    folder = f"/usr/src/gdrdrv-{version}"
    return Recipe(
        checksum=source.checksum,
        commands=[["make", "prefix=/usr/local", f"CUDA={ctx.toolkit.home}", "install"]],
        provides=["/usr/local/bin/gdrcopy_sanity", "/usr/local/lib/libgdrapi.so", "/usr/local/include/gdrapi.h"],
        folders={"src/gdrdrv": folder, "scripts": f"{folder}/scripts"},
        files={
            f"{folder}/dkms.conf": _DKMS_CONF.format(version=version, source=_short(source)),
            f"{folder}/dkms-build.sh": DKMS_SCRIPT.read_text(),
        },
    )


def _module_is_stale(ctx: Context, source: Source) -> bool:
    """DKMS never rebuilds gdrdrv for another driver, and an open build does not load beside a proprietary one."""
    gdrdrv, nvidia = (ctx.survey.modules.on_disk.get(name) for name in ("gdrdrv", "nvidia"))
    if not (ctx.survey.live and gdrdrv and nvidia):
        return False
    return gdrdrv.built_for != f"{nvidia.version} {nvidia.flavor or 'proprietary'} {_short(source)}"


def _short(source: Source) -> str:
    return source.checksum[-12:]
