"""Stand-ins for NCCL's packages, and for the repository of NVIDIA's container toolkit."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from . import repository
from .repository import Key, Link, Workshop, script, text

# As in the original, the newest is for CUDA 13, and not every toolkit has a build.
NCCL = ("2.26.2-1+cuda12.8", "2.27.5-1+cuda12.9", "2.28.3-1+cuda12.9", "2.30.7-1+cuda13.3")
TOOLKITS = ("1.17.8-1", "1.19.1-1", "1.20.0-1", "1.21.0-1")
_LIBRARIES = "usr/lib/x86_64-linux-gnu"


def nccl(workshop: Workshop, name: str = "libnccl2", headers: str = "libnccl-dev") -> Iterator[Path]:
    library = workshop.library("userspace/libnccl.c", "libnccl.so.2")
    for version in NCCL:
        yield workshop.package(name, version, {f"{_LIBRARIES}/libnccl.so.2": library})
        files: dict[str, str | Link] = {
            "usr/include/nccl.h": "int ncclGetVersion(int *version);\n",
            f"{_LIBRARIES}/libnccl.so": Link("libnccl.so.2"),
        }
        yield workshop.package(headers, version, files, depends=f"{name} (= {version})")


def toolkit(workshop: Workshop, version: str) -> Iterator[Path]:
    base = {
        "usr/bin/nvidia-ctk": text("containers/ctk.py"),
        "usr/bin/nvidia-container-runtime": text("containers/runtime.py"),
        "usr/share/nvidia-stand-in/nvidia-smi": text("containers/nvidia-smi"),
        "DEBIAN/postinst": script("[ ! -d /run/systemd/system ] || systemctl daemon-reload"),
    }
    yield workshop.package("nvidia-container-toolkit-base", version, base)
    yield workshop.package("libnvidia-container1", version)
    yield workshop.package("libnvidia-container-tools", version, depends=f"libnvidia-container1 (>= {version})")
    parts = f"nvidia-container-toolkit-base (= {version}), libnvidia-container-tools (= {version})"
    yield workshop.package("nvidia-container-toolkit", version, depends=parts)


def publish(mirror: Path, workshop: Workshop) -> None:
    folder, key = mirror / "nvidia.github.io/libnvidia-container", Key("containers")
    packages = [package for version in TOOLKITS for package in toolkit(workshop, version)]
    repository.publish(folder / "stable/deb/amd64", packages, key)
    key.export(folder / "gpgkey")
