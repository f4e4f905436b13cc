"""A host's disk as a container: native speed, for apt and compilers."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from .settings import STATE
from .system import LabError, exclusively, run

REBOOTED = 133
HAS_SYSTEMD = Path("/run/systemd/system").exists()
CGROUP_ROOTS = (Path("/sys/fs/cgroup"), Path("/sys/fs/cgroup/unified"), Path("/sys/fs/cgroup/systemd"))
LOOP_MAJOR = 7


def nspawn(root: Path, *options: str) -> list[str]:
    """The container shares our kernel, so it may neither load modules nor configure networks."""
    return [
        "systemd-nspawn",
        "--quiet",
        "--register=no",
        "--link-journal=no",
        "--timezone=off",
        "--resolv-conf=off",
        "--drop-capability=CAP_SYS_MODULE,CAP_NET_ADMIN",
        *([] if HAS_SYSTEMD else ["--keep-unit"]),
        f"--directory={root}",
        *options,
    ]


def run_in(root: Path, *argv: str, options: tuple[str, ...] = ()) -> str:
    with own_cgroup(f"build-{os.getpid()}") as prefix:
        return run(
            *prefix, *nspawn(root, "--console=pipe", f"--machine=gpudirect-build-{os.getpid()}", *options), *argv
        )


@contextmanager
def own_cgroup(name: str) -> Iterator[list[str]]:
    """A command prefix that keeps containers out of each other's control group, where no systemd sees to that."""
    if HAS_SYSTEMD:
        yield []
        return
    roots = [root for root in CGROUP_ROOTS if (root / "cgroup.procs").exists()]
    groups = [root / f"gpudirect-lab-{name}" for root in roots]
    for group in groups:
        group.mkdir(exist_ok=True)
    try:
        yield ["sh", "-ec", "".join(f"echo $$ >{group}/cgroup.procs; " for group in groups) + 'exec "$@"', "sh"]
    finally:
        for group in groups:
            for folder, _folders, _files in os.walk(group, topdown=False):
                with suppress(OSError):
                    os.rmdir(folder)


def _attach(disk: Path) -> Path:
    # GRUB's scripts take /dev/loop0 to 9 for a file system inside a file, and fail.
    for number in range(10, 256):
        device = Path(f"/dev/loop{number}")
        if Path(f"/sys/block/{device.name}/loop").exists():
            continue
        with suppress(FileExistsError):
            os.mknod(device, stat.S_IFBLK | 0o660, os.makedev(LOOP_MAJOR, number))
        run("losetup", device, disk)
        return device
    raise LabError("No loop device is free.")


@contextmanager
def mounted(disk: Path, root: Path) -> Iterator[Path]:
    """Mount a disk at `root`, and give its loop device."""
    root.mkdir(exist_ok=True)
    release(disk, root)
    try:
        # Two hosts that start at once would take the same free device.
        with exclusively(STATE / "loop.lock"):
            device = _attach(disk)
        run("mount", "-o", "noatime,nobarrier,noinit_itable", device, root)
        yield device
    finally:
        release(disk, root)


def release(disk: Path, root: Path) -> None:
    if root.is_mount():
        # A container that started meanwhile keeps a copy of the mount, so that umount alone would write nothing out.
        run("mount", "-o", "remount,ro", root)
        run("umount", root)
    for device in run("losetup", "--noheadings", "--output=NAME", "--associated", disk).split():
        run("losetup", "--detach", device)
