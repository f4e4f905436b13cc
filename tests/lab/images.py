"""Base images: a distribution's root file system, and the bootable disk that every host starts as a copy of."""

from __future__ import annotations

from pathlib import Path

from . import archive, container, rocky
from .distributions import Distribution
from .settings import SOURCE
from .system import GRUB_MODULES, cached, digest, install, remove_tree, run

# What any server has, and a compiler, which is slow to install and builds the lab's own modules.
PACKAGES = (
    "build-essential,ca-certificates,dbus,grub-pc,initramfs-tools,iproute2,libpam-systemd,openssh-server,pciutils,"
    "python3,python3-apt,sudo,systemd-sysv,udev,zstd"
)
DPKG_OPTIONS = (
    "force-unsafe-io",
    "path-exclude=/usr/share/doc/*",
    "path-exclude=/usr/share/locale/*",
)
DISK_SIZE = "60G"


def root_file_system(distribution: Distribution) -> Path:
    """The distribution as it installs itself. It also serves to build the stand-ins in."""
    packages = f"{PACKAGES},linux-image-{distribution.kernel},linux-headers-{distribution.kernel}"
    components = "main" if distribution.vendor == "debian" else "main universe"

    def build(folder: Path) -> None:
        if not Path(distribution.keyring).exists():
            install("ubuntu-keyring" if distribution.vendor == "ubuntu" else "debian-archive-keyring")
        with archive.caching(distribution.archive) as url:
            run(
                "mmdebstrap",
                "--variant=important",
                f"--include={packages}",
                f"--keyring={distribution.keyring}",
                *(f"--dpkgopt={option}" for option in DPKG_OPTIONS),
                '--customize-hook=cd "$1/usr/src" && APT_CONFIG="$MMDEBSTRAP_APT_CONFIG" apt-get download dkms',
                distribution.suites[0],
                folder / "root",
                *(f"deb {url} {suite} {components}" for suite in distribution.suites),
            )
        next((folder / "root/usr/src").glob("dkms_*.deb")).rename(folder / "dkms.deb")

    key = digest(distribution.archive, distribution.suites, packages, DPKG_OPTIONS)
    return cached(f"root-{distribution.suites[0]}", key, build)


def base_image(distribution: Distribution) -> Path:
    """A folder with `disk.img`, which has no partition table, and `grub.img`, which boots it by its own grub.cfg."""
    source = root_file_system(distribution)

    def build(folder: Path) -> None:
        root = folder / "root"
        run("cp", "-a", source / "root", root)
        run("cp", "-r", f"{SOURCE}/guest/.", root)
        container.run_in(root, "/usr/local/sbin/lab-prepare-image")
        modules, place = (
            (rocky.convert(root, distribution), "grub2") if distribution.enterprise else (GRUB_MODULES, "grub")
        )
        run("cp", "-r", modules, root / "boot" / place)
        options = ("-d", modules, "-O", "i386-pc", "-p", f"(hd0)/boot/{place}")
        run("grub-mkimage", *options, "-o", folder / "grub.img", "biosdisk", "ext2")
        # GRUB 2.06 cannot read a file system with a checksum seed.
        features = ("-O", "^metadata_csum_seed", "-N", "400000", "-J", "size=32")
        run("mkfs.ext4", "-q", "-L", "root", *features, "-d", root, folder / "disk.img", DISK_SIZE)
        remove_tree(root)

    more = rocky.INPUTS if distribution.enterprise else ()
    return cached(f"image-{distribution.suites[0]}", digest(source.name, SOURCE / "guest", DISK_SIZE, *more), build)
