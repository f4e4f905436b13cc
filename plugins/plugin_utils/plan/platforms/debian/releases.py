"""What differs between operating systems. A new release is a new row."""

from __future__ import annotations

from dataclasses import dataclass

from ...catalog.releases import Cuda


@dataclass(frozen=True)
class Platform:
    name: str
    # Folders in NVIDIA's CUDA repositories, the platform's own first, each with the oldest toolkit that it holds.
    cuda_repositories: tuple[tuple[str, Cuda], ...] = ()
    # The oldest toolkit whose nvcc accepts the platform's own GCC.
    oldest_cuda_for_gcc: Cuda = (0, 0)
    # The folder in DOCA's repositories. Without one, DOCA needs the user to name a repository.
    doca_folder: str | None = None
    # Where the distribution's own driver and toolkit are used: their one version each, and where apt finds them.
    own_branch: int | None = None
    own_cuda: Cuda | None = None
    own_components: tuple[str, ...] = ()
    build_packages: tuple[str, ...] = ("dkms", "build-essential")
    rdma_packages: tuple[str, ...] = ("rdma-core", "ibverbs-providers", "ibverbs-utils")


_DEBIAN_COMPONENTS = ("contrib", "non-free", "non-free-firmware")

PLATFORMS = {
    ("ubuntu", "24.04"): Platform(
        "Ubuntu 24.04",
        cuda_repositories=(("ubuntu2404", (12, 5)), ("ubuntu2204", (11, 7))),
        oldest_cuda_for_gcc=(12, 4),
        doca_folder="ubuntu24.04",
    ),
    ("ubuntu", "22.04"): Platform(
        "Ubuntu 22.04",
        cuda_repositories=(("ubuntu2204", (11, 7)),),
        doca_folder="ubuntu22.04",
        # Its HWE and cloud kernels are built with options that its own GCC 11 rejects.
        build_packages=("dkms", "build-essential", "gcc-12"),
    ),
    ("debian", "12"): Platform("Debian 12", own_branch=535, own_cuda=(11, 8), own_components=_DEBIAN_COMPONENTS),
    ("debian", "13"): Platform("Debian 13", own_branch=550, own_cuda=(12, 4), own_components=_DEBIAN_COMPONENTS),
}


@dataclass(frozen=True)
class Cpu:
    """What NVIDIA's and DOCA's repositories call an architecture."""

    cuda_folder: str
    doca_folder: str


CPUS = {"x86_64": Cpu("x86_64", "x86_64"), "aarch64": Cpu("sbsa", "arm64-sbsa")}
