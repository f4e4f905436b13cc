"""Makes Debian pass for Enterprise Linux: dnf, dracut and BLS entries are real, and the programs are Debian's."""

from __future__ import annotations

import lzma
import re
import shutil
from pathlib import Path

from . import archive, container
from .distributions import DEBIAN_ARCHIVE, Distribution
from .host import SERVED
from .settings import MIRROR, SOURCE
from .system import LabError, run, write

# The stand-in rpms of these programs are empty.
PACKAGES = (
    "cpio dnf dnf-plugins-core dracut-core ethtool gnupg ibverbs-providers ibverbs-utils iputils-ping libelf-dev "
    "libibverbs-dev libnuma-dev meson ninja-build pkg-config python3-gpg python3-pyelftools rdma-core rpm"
)
INPUTS = (PACKAGES, SOURCE / "dracut", SOURCE / "enterprise")


def convert(root: Path, system: Distribution) -> Path:
    """Return the folder with GRUB's modules."""
    for overlay in INPUTS[1:]:
        run("cp", "-r", f"{overlay}/.", root)
    with archive.caching(system.archive) as url:
        write(root / "etc/apt/sources.list", f"deb {url} {system.suites[0]} main\n")
        container.run_in(root, "/usr/local/sbin/lab-become-enterprise", *PACKAGES.split())
    return _grub(root.parent)


def _grub(folder: Path) -> Path:
    """No release of Debian has a GRUB that reads BLS entries yet."""
    index = lzma.decompress(archive.fetch(f"{DEBIAN_ARCHIVE}/dists/sid/main/binary-amd64/Packages.xz").read_bytes())
    if not (found := re.search(rb"(?m)^Filename: (\S+/grub-pc-bin_\S+)", index)):
        raise LabError(f"{DEBIAN_ARCHIVE} has no grub-pc-bin in sid.")
    run("dpkg-deb", "--extract", archive.fetch(f"{DEBIAN_ARCHIVE}/{found[1].decode()}"), folder / "grub")
    return folder / "grub/usr/lib/grub/i386-pc"


def pose(root: Path, major: str) -> None:
    write(
        root / "usr/lib/os-release",
        f'PRETTY_NAME="Rocky Linux {major}.1 (stand-in)"\nNAME="Rocky Linux"\nVERSION_ID="{major}.1"\nID="rocky"\n'
        f'ID_LIKE="rhel centos fedora"\nPLATFORM_ID="platform:el{major}"\n',
    )
    key, served = "etc/pki/rpm-gpg/RPM-GPG-KEY-Rocky", SERVED / f"rocky.standin/{major}"
    write(root / key, (SERVED / "rocky.standin/key.pub").read_text())
    sections = (
        f"[{name}]\nname={name}\nbaseurl={MIRROR}/rocky.standin/{major}/{name}/\ngpgcheck=1\n"
        f"enabled={int(name != 'crb')}\ngpgkey=file:///{key}\n"
        for name in ("baseos", "appstream", "crb")
    )
    write(root / "etc/yum.repos.d/rocky.repo", "# The distribution's own.\n" + "\n".join(sections))
    for package in (served / "installed").iterdir():
        shutil.copy(package, root / "root")
    container.run_in(root, "sh", "-ec", "rpm --install --nosignature /root/*.rpm; rm /root/*.rpm")
