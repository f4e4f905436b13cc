"""What Debian and Ubuntu call the packages that each role needs."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from ....inputs.values import dotted
from ...catalog.releases import Cuda
from ...context import Host, Toolkit
from ...section import Repository

_NEEDS = {
    "dkms": "dkms build-essential",
    "rdma_core": "rdma-core ibverbs-providers ibverbs-utils",
    "gdrcopy": "build-essential",
    "dpdk_gpudev": "build-essential meson ninja-build pkg-config python3-pyelftools libnuma-dev libibverbs-dev",
    "doca_gpunetio": "build-essential meson ninja-build pkg-config",
    # What the sample needs of doca-all, which would also bring services and Open vSwitch.
    "doca_gpunetio_sdk": "doca-sdk-gpunetio libdoca-sdk-gpunetio-dev libdoca-sdk-argp-dev libdoca-sdk-dma-dev "
    "libdoca-sdk-eth-dev libdoca-sdk-flow-dev libdoca-sdk-rdma-dev doca-samples",
    "perftest": "build-essential autoconf automake libtool libibverbs-dev librdmacm-dev libibumad-dev libpci-dev "
    "libnuma-dev",
    "bluefield": "rshim",
    "nic_firmware": "mstflint",
    "roce_qos": "ethtool",
    "rails": "ethtool iputils-ping",
    "ipoib": "infiniband-diags iputils-ping",
}


def needed_by(host: Host, role: str) -> Sequence[str]:
    return [*_NEEDS[role].split(), *(host.platform.compilers if role == "dkms" else ())]


def of_module(dkms_name: str) -> str:
    return f"{dkms_name}-dkms"


def doca_pkgconfig(host: Host) -> list[str]:
    triplet = "aarch64-linux-gnu" if host.arm else "x86_64-linux-gnu"
    return [f"/opt/mellanox/{part}/lib/{triplet}/pkgconfig" for part in ("doca", "dpdk")]


def headers(host: Host) -> list[list[str]]:
    """The ways to get the next kernel's headers, best first."""
    own = f"linux-headers-{host.kernel}"
    # Headers that follow the kernel's updates, at the kernel's own version so that nothing is built for a newer one.
    return [[own, *(f"linux-headers-{flavor}={version}" for flavor, version in _kernel_flavors(host).items())], [own]]


def kernel_hold(host: Host) -> Repository:
    """Each kernel is a package of a new name, so it is the packages that follow the newest that are held."""
    pins = [
        {
            "packages": [f"linux-{part}{flavor}" for part in ("image-", "headers-", "")],
            "pin": f"version {version}",
            "priority": 1001,
        }
        for flavor, version in _kernel_flavors(host).items()
    ]
    return {"name": "kernel", "pins": pins}


def _kernel_flavors(host: Host) -> dict[str, str]:
    """The version of each installed package, such as linux-image-generic, that follows the newest kernel."""
    return {
        match[1]: version
        for name, version in host.survey.software.packages.items()
        if (match := re.fullmatch(r"linux-image-([a-z][a-z0-9.-]*)", name)) and not match[1].startswith("unsigned")
    }


def at_version(name: str, version: str) -> str:
    return f"{name}={version}"


def of_toolkit(host: Host, release: Cuda, among: Mapping[str, str]) -> dict[str, str]:
    """Debian's package holds its parts at its own version. NVIDIA's other libraries and repositories end alike."""
    parts = (
        rf"(?!cuda-(repo|compat|runtime|demo)|libcudnn)(cuda|lib(cu|n[pv])|gds-tools)[\w-]*-{release[0]}-{release[1]}"
    )
    pattern = "nvidia-cuda-toolkit" if host.platform.own_cuda else parts
    return {name: among[name] for name in sorted(among) if re.fullmatch(pattern, name)}


def toolkit(host: Host, release: Cuda, reason: str) -> Toolkit:
    if host.platform.own_cuda:
        return Toolkit(release, "/usr", ("nvidia-cuda-toolkit",), reason)
    suffix = f"{release[0]}-{release[1]}"
    packages: tuple[str, ...] = (f"cuda-toolkit-{suffix}",)
    if release < host.platform.cuda_repositories[0][1]:
        # The older platform's whole toolkit includes Nsight, which needs libraries that this one has dropped.
        packages = (f"cuda-compiler-{suffix}", f"cuda-libraries-dev-{suffix}")
        reason += f" It comes from the {host.platform.cuda_folder(release)} repository, without Nsight."
    return Toolkit(release, f"/usr/local/cuda-{dotted(release)}", packages, reason)
