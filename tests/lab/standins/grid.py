"""A stand-in for the GRID guest driver's installer, under the names that Azure and NVIDIA's portal give it."""

from __future__ import annotations

import base64
import subprocess
from pathlib import Path

from ..system import write
from .drivers import LIBRARIES, module_source
from .repository import Workshop, text

RELEASE = "580.178.04"
AZURE = (
    f"download.microsoft.com/download/4efc1974-7b6f-431f-ab2d-b8d99bb8a512/NVIDIA-Linux-x86_64-{RELEASE}-grid-azure.run"
)
PORTAL = f"portal.standin/NVIDIA-Linux-x86_64-{RELEASE}-grid.run"
OLD_RELEASE = "535.261.03"


def _run_file(workshop: Workshop, release: str) -> str:
    files = {
        "nvidia-installer": text("grid/installer", VERSION=release),
        f"{LIBRARIES}/libcuda.so.{release}": workshop.library("userspace/libcuda.c", "libcuda.so.1"),
        "usr/bin/nvidia-smi": text("userspace/nvidia_smi.py", VERSION=release),
        "usr/bin/nvidia-uninstall": text("grid/nvidia-uninstall", VERSION=release),
        "usr/bin/nvidia-gridd": text("userspace/daemon", VERSION=release, DRIVER=release),
        "usr/lib/systemd/system/nvidia-gridd.service": text(
            "userspace/daemon.service", PROGRAM="nvidia-gridd", UNIT="nvidia-gridd"
        ),
        **module_source("kernel-open", release, is_open=True, grid=True),
        **module_source("kernel", release, is_open=False, grid=True),
    }
    root = workshop.folder / f"grid-{release}"
    for path, content in files.items():
        write(root / path, content, 0o755 if content[:2] == "#!" else 0o644)
    (root / LIBRARIES / "libcuda.so").symlink_to("libcuda.so.1")
    return text("grid/archive") + base64.encodebytes(subprocess.check_output(["tar", "-cz", "-C", root, "."])).decode()


def publish(mirror: Path, workshop: Workshop) -> None:
    current = _run_file(workshop, RELEASE)
    for path in (AZURE, PORTAL):
        write(mirror / path, current)
    write(mirror / PORTAL.replace(RELEASE, OLD_RELEASE), _run_file(workshop, OLD_RELEASE))
