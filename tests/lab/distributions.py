"""The operating systems that a lab host can run."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace

from .system import LabError

DEBIAN_ARCHIVE = os.environ.get("GPUDIRECT_LAB_DEBIAN_ARCHIVE", "http://deb.debian.org/debian")
SECURITY_ARCHIVE = f"{DEBIAN_ARCHIVE}-security"
UBUNTU_ARCHIVE = os.environ.get("GPUDIRECT_LAB_UBUNTU_ARCHIVE", "http://archive.ubuntu.com/ubuntu")
UBUNTU_CODENAMES = {"26.04": "resolute", "24.04": "noble", "22.04": "jammy"}


@dataclass(frozen=True)
class Distribution:
    vendor: str
    archive: str
    suites: tuple[str, ...]
    components: str
    kernel: str
    # The Ubuntu release that a Debian host claims to be, for machines that cannot reach Ubuntu's archive.
    poses_as: str | None = None
    # The same for a major release of Rocky Linux, with the real dnf, dracut and BLS entries.
    enterprise: str | None = None

    @property
    def identity(self) -> str:
        return "rocky" if self.enterprise else "ubuntu" if self.poses_as else self.vendor

    @property
    def keyring(self) -> str:
        return f"/usr/share/keyrings/{self.vendor}-archive-keyring.gpg"


def _debian(suite: str) -> Distribution:
    # Without the security suite, so that a test can have a newer kernel arrive from it.
    return Distribution("debian", DEBIAN_ARCHIVE, (suite,), "main contrib non-free non-free-firmware", "amd64")


def _ubuntu(suite: str) -> Distribution:
    return Distribution("ubuntu", UBUNTU_ARCHIVE, (suite, f"{suite}-updates"), "main restricted universe", "generic")


DISTRIBUTIONS = {
    "debian12": _debian("bookworm"),
    "debian13": _debian("trixie"),
    "ubuntu2204": _ubuntu("jammy"),
    "ubuntu2404": _ubuntu("noble"),
    # With `main` alone, so that Debian's NVIDIA packages cannot answer for Ubuntu's.
    "ubuntu2204-standin": replace(_debian("bookworm"), components="main", poses_as="22.04"),
    "ubuntu2404-standin": replace(_debian("bookworm"), components="main", poses_as="24.04"),
    "ubuntu2604-standin": replace(_debian("bookworm"), components="main", poses_as="26.04"),
    "rocky9-standin": replace(_debian("bookworm"), components="main", enterprise="9"),
    "rocky10-standin": replace(_debian("bookworm"), components="main", enterprise="10"),
}


def distribution(name: str) -> Distribution:
    if name not in DISTRIBUTIONS:
        raise LabError(f"There is no distribution {name!r}. Choose from: {', '.join(DISTRIBUTIONS)}")
    return DISTRIBUTIONS[name]
