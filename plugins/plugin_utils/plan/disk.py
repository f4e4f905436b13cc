"""Whether the disks have room for the work that is planned."""

from __future__ import annotations

from collections import Counter

from .context import Context

# Allowances in MiB. The packages' own sizes come on top, once the preflight knows them.
_BUILD_TREES = 2048
# A new initramfs is written beside the old one, and GPU firmware makes it large.
_INITRAMFS = 200


def check(ctx: Context, roles: list[str]) -> None:
    """`roles` are those that have something to install or build."""
    disks = ctx.survey.activity.disks
    needs = {
        "/usr": ctx.resolutions.total_mib("installed_bytes"),
        "/var": ctx.resolutions.total_mib("download_bytes") + _BUILD_TREES,
        "/boot": _INITRAMFS,
    }
    by_mount: Counter[str] = Counter()
    for folder, disk in disks.items():
        by_mount[disk.mount] += needs[folder]
    free = {disk.mount: disk.free_mib for disk in disks.values()}
    for mount, needed in by_mount.items():
        if roles and free[mount] < needed:
            message = (
                f"{mount} has {free[mount]} MiB free, and the work needs {needed} MiB there. "
                f"Free some room (`{ctx.family.words['clean']}` removes old kernels), or grow the file system."
            )
            ctx.findings.block("disk_space", message, *roles)
