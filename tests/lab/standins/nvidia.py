"""Stand-ins for NVIDIA's CUDA repositories, and for the NVIDIA packages in Ubuntu's archive."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from ..distributions import UBUNTU_CODENAMES
from ..settings import MIRROR
from ..system import write
from . import repository, workloads
from .drivers import BROKEN, Driver
from .repository import Key, Workshop, script, text

BASE = "developer.download.nvidia.com/compute/cuda"
RELEASE_FIELDS = {"Origin": "NVIDIA", "Label": "NVIDIA CUDA"}
PIN = "Package: *\nPin: release l=NVIDIA CUDA\nPin-Priority: 600\n"
DRIVERS = (
    *("535.261.03", "550.163.01", BROKEN, "570.195.03", "580.82.07", "580.95.05", "580.126.09"),
    *("590.48.01", "595.71.05", "620.70.06"),
)
TOOLKITS = ((11, 8), (12, 2), (12, 4), (12, 5), (12, 6), (12, 8), (12, 9), (13, 0), (13, 1), (13, 2), (13, 5))
OLDEST_TOOLKIT = {"ubuntu2204": (11, 8), "ubuntu2404": (12, 5), "ubuntu2604": (13, 3)}


def toolkit(workshop: Workshop, major: int, minor: int, update: int = 1) -> Iterator[Path]:
    home, tag, version = f"usr/local/cuda-{major}.{minor}", f"{major}-{minor}", f"{major}.{minor}.{update}-1"
    values = {"MAJOR": major, "MINOR": minor}
    development = {f"{home}/include/{name}": text(f"toolkit/{name}", **values) for name in ("cuda.h", "cuda_runtime.h")}
    development |= {
        f"{home}/include/cudaTypedefs.h": '#include "cuda.h"\n',
        f"{home}/lib64/stubs/README": "The stand-in runtime is all in cuda_runtime.h.\n",
        "DEBIAN/postinst": script(f"update-alternatives --install /usr/local/cuda cuda /{home} {major}{minor}"),
        "DEBIAN/prerm": script(f"update-alternatives --remove cuda /{home}"),
    }
    nvcc = {f"{home}/bin/nvcc": text("toolkit/nvcc.py", **values)}
    yield workshop.package(f"cuda-cudart-dev-{tag}", version, development)
    yield workshop.package(f"cuda-nvcc-{tag}", version, nvcc, depends=f"cuda-cudart-dev-{tag}, build-essential")
    parts = {
        f"cuda-compiler-{tag}": f"cuda-nvcc-{tag}",
        f"cuda-libraries-dev-{tag}": f"cuda-cudart-dev-{tag}",
        f"cuda-nsight-systems-{tag}": "libtinfo5" if (major, minor) <= (12, 4) else "",
    }
    for name, depends in (parts | {f"cuda-toolkit-{tag}": ", ".join(parts)}).items():
        yield workshop.package(name, version, depends=depends)


def _keyring_package(workshop: Workshop, key: Key, name: str) -> Path:
    keyring = "usr/share/keyrings/cuda-archive-keyring.gpg"
    key.export(workshop.folder / "keyring.gpg")
    source = f"deb [signed-by=/{keyring}] {MIRROR}/{BASE}/repos/{name}/x86_64/ /\n"
    files = {
        keyring: (workshop.folder / "keyring.gpg").read_bytes(),
        f"etc/apt/sources.list.d/cuda-{name}-x86_64.list": source,
        "etc/apt/preferences.d/cuda-repository-pin-600": PIN,
    }
    return workshop.corner(name).package("cuda-keyring", "1.1-1", files, architecture="all")


def _local_installer(mirror: Path, workshop: Workshop, packages: list[Path]) -> None:
    name, key = "cuda-repo-ubuntu2404-13-1-local", Key("cuda-local")
    folder, keyring = workshop.folder / "local", f"cuda-{key.fingerprint[-8:]}-keyring.gpg"
    repository.publish(folder, packages, key, **RELEASE_FIELDS)
    key.export(folder / keyring)
    files: dict[str, str | bytes] = {f"var/{name}/{path.name}": path.read_bytes() for path in folder.iterdir()}
    files[f"etc/apt/sources.list.d/{name.replace('-repo', '')}.list"] = (
        f"deb [signed-by=/usr/share/keyrings/{keyring}] file:///var/{name} /\n"
    )
    package = workshop.package(name, "13.1.1-590.48.01-1", files)
    write(mirror / BASE / "13.1.1/local_installers" / package.name, package.read_bytes())


def _ubuntu_archive(mirror: Path, workshop: Workshop, libcuda: bytes) -> None:
    packages = list(Driver(workshop, libcuda, "580.95.05", "0ubuntu0.24.04.2").core())
    # Old names that install a newer branch, at versions that look right and sort above NVIDIA's own.
    for release, successor in (("550.163.01", 570), ("570.195.03", 580)):
        for flavor in ("", "-open"):
            name, depends = f"nvidia-driver-{release[:3]}{flavor}", f"nvidia-driver-{successor}{flavor}"
            packages.append(workshop.package(name, f"{release}-0ubuntu2", depends=depends, section="oldlibs"))
    key = Key("ubuntu")
    key.export(mirror / "ubuntu.standin/keyring.gpg")
    for codename in UBUNTU_CODENAMES.values():
        fields = {"Origin": "Ubuntu", "Label": "Ubuntu", "Suite": codename, "Codename": codename}
        repository.publish(mirror / "ubuntu.standin/ubuntu", packages, key, Components="restricted", **fields)


def publish(mirror: Path, workshop: Workshop) -> None:
    key, libcuda = Key("cuda"), workshop.library("userspace/libcuda.c", "libcuda.so.1")
    drivers = {release: list(Driver(workshop, libcuda, release).all()) for release in DRIVERS}
    toolkits = {version: list(toolkit(workshop, *version)) for version in TOOLKITS}
    toolkits[12, 9] += toolkit(workshop, 12, 9, update=0)
    dkms = workshop.dkms("1:3.2.1-1ubuntu2")
    # This mft is newer than DOCA's, whose packages insist on their own.
    common = [dkms, workshop.package("mft", "4.35.0.159-1"), workshop.package("nvlsm", "2025.06.6-1")]
    common += workloads.nccl(workshop)
    for name, oldest in OLDEST_TOOLKIT.items():
        folder = mirror / BASE / "repos" / name / "x86_64"
        own = [package for version, packages in toolkits.items() if version >= oldest for package in packages]
        # The newest has a key of its own, and no branch before 595.
        signer, key_file, first = (
            (Key("cuda-new"), "60DF8A40.pub", "595") if name == "ubuntu2604" else (key, "3bf863cc.pub", "")
        )
        own += [package for release, packages in drivers.items() if release >= first for package in packages]
        repository.publish(folder, [*common, *own, _keyring_package(workshop, signer, name)], signer, **RELEASE_FIELDS)
        signer.export(folder / key_file)
        write(folder / f"cuda-{name}.pin", PIN)
    _local_installer(mirror, workshop, [dkms, *drivers["590.48.01"], *toolkits[13, 1]])
    _ubuntu_archive(mirror, workshop, libcuda)
