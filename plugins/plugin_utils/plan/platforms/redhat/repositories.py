"""Where dnf gets DKMS, the NVIDIA driver, CUDA, the container toolkit and DOCA from."""

from __future__ import annotations

from fnmatch import fnmatchcase

from ...catalog.releases import Cuda
from ...context import Host
from ...section import Repository
from .. import vendor

# Rocky's and Alma's, then RHEL's. A cloud's images put rhui into the name.
_CRB = (
    "crb",
    "codeready-builder-for-rhel-*[46]-rpms",
    "codeready-builder-for-rhel-*-rhui-rpms",
    "rhui-codeready-builder-for-rhel-*-rhui-rpms",
)


def major(host: Host) -> str:
    return host.platform.cuda_repositories[0][0].removeprefix("rhel")


def _arch(host: Host) -> str:
    return "aarch64" if host.arm else "x86_64"


def local_release(host: Host) -> tuple[Cuda, int] | None:
    return None


def base(host: Host) -> list[Repository]:
    """EPEL has DKMS, and needs CRB. A host that has an EPEL of its own keeps to that."""
    theirs = host.survey.software.repositories
    if theirs and not any(fnmatchcase(name, glob) for name in theirs for glob in _CRB):
        message = "This host has no CRB repository, which holds Meson. Add it if a package is not found."
        host.findings.warn("no_crb", message, "dkms")
    found: list[Repository] = [{"name": "crb", "enable": list(_CRB)}]
    if theirs.get("epel") and not host.settings.named(vendor.EPEL_URL):
        return [*found, {"name": "epel", "state": "absent"}]
    url = (host.settings[vendor.EPEL_URL] or host.mirrored(vendor.EPEL)).rstrip("/")
    epel = {
        "name": "epel",
        "url": f"{url}/{major(host)}/Everything/{_arch(host)}/",
        "key_urls": [f"{url}/RPM-GPG-KEY-EPEL-{major(host)}"],
        "fingerprints": list(host.settings[vendor.EPEL_FINGERPRINTS]),
        "hint": f"Check {vendor.EPEL_URL.name} and {vendor.EPEL_FINGERPRINTS.name}.",
    }
    return [*found, epel]


def cuda(host: Host, release: Cuda) -> list[Repository]:
    if host.settings.named(vendor.LOCAL_DEB):
        message = f"{vendor.LOCAL_DEB.name} has no effect on {host.platform.name}. Use a mirror."
        host.findings.warn("cuda_repository_unused", message, "cuda")
    folder = host.platform.cuda_repositories[0][0]
    source, checksums = vendor.cuda_source(host, folder)
    # This repository's mft is out of step with DOCA's kernel-mft-dkms.
    more = {
        "key_checksums": list(checksums),
        "exclude": ["mft*", "kernel-mft*"],
        "supersedes": [f"{vendor.CUDA}/{folder}/"],
    }
    return [{"name": "cuda", **source, **more}]


def container_toolkit(host: Host) -> Repository:
    url = (host.settings[vendor.CONTAINERS_URL] or host.mirrored(vendor.CONTAINERS)).rstrip("/")
    return {
        "name": "container_toolkit",
        "url": f"{url}/stable/rpm/{_arch(host)}/",
        "key_urls": [f"{url}/gpgkey"],
        "fingerprints": list(host.settings[vendor.CONTAINERS_FINGERPRINTS]),
        "signs": "metadata",
        "supersedes": [f"{vendor.CONTAINERS}/"],
        "hint": f"Check {vendor.CONTAINERS_URL.name} and {vendor.CONTAINERS_FINGERPRINTS.name}.",
    }


def doca(host: Host, version: str) -> Repository:
    named = host.settings[vendor.DOCA_URL]
    url = (
        named or host.mirrored(f"{vendor.DOCA}/{version}/{host.platform.doca_folder}/{host.cpu.doca_folder}")
    ).rstrip("/")
    named_keys = host.settings[vendor.DOCA_KEY_URLS]
    shared = [] if named else [host.mirrored(f"{vendor.DOCA}/public_keys/nvidia-doca-rpm-gpg-public-key.asc")]
    return {
        "name": "doca",
        "url": f"{url}/",
        "key_urls": list(named_keys or (f"{url}/RPM-GPG-KEY-doca", *shared)),
        # NVIDIA's CUDA-Q verifies DOCA's apt repository with the rpm key's file, so that holds one of these.
        "fingerprints": list(host.settings[vendor.DOCA_FINGERPRINTS]),
        # DOCA ships a dkms of its own, which must not replace the one that the GPU driver is built with.
        "exclude": ["dkms"],
        # Or an update of the distribution's libibverbs stops every `dnf update`.
        "alone": True,
        "supersedes": [f"{vendor.DOCA}/"],
        "hint": f"Check doca_ofed_version, {', '.join(each.name for each in vendor.DOCA_VARIABLES)}.",
    }
