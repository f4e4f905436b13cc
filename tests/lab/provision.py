"""What makes a copy of the base image one particular host."""

from __future__ import annotations

import json
import os
import shutil
from pathlib import Path

from . import container, hardware, rocky, uefi
from .archive import mirrored
from .distributions import UBUNTU_CODENAMES, Distribution, distribution
from .host import SERVED, Host
from .settings import MIRROR, USER
from .standins.sources import real_sources
from .supervisor import hosts_file
from .system import run, write

SOFT_ROCE_RULE = (
    'ACTION=="add", SUBSYSTEM=="net", NAME=="link0", RUN+="/usr/bin/rdma link add rxe0 type rxe netdev link0"\n'
)


def _source(url: str, suites: tuple[str, ...], components: str, keyring: str) -> str:
    return f"Types: deb\nURIs: {url}\nSuites: {' '.join(suites)}\nComponents: {components}\nSigned-By: {keyring}\n"


def _pose_as_ubuntu(root: Path, release: str) -> None:
    codename, keyring = UBUNTU_CODENAMES[release], "/usr/share/keyrings/ubuntu-standin.gpg"
    write(
        root / "usr/lib/os-release",
        f'PRETTY_NAME="Ubuntu {release} LTS (stand-in)"\nNAME="Ubuntu"\nVERSION_ID="{release}"\n'
        f"VERSION_CODENAME={codename}\nID=ubuntu\nID_LIKE=debian\nUBUNTU_CODENAME={codename}\n",
    )
    write(root / "etc/lsb-release", f"DISTRIB_ID=Ubuntu\nDISTRIB_RELEASE={release}\nDISTRIB_CODENAME={codename}\n")
    shutil.copy(SERVED / "ubuntu.standin/keyring.gpg", root / keyring[1:])
    source = _source(f"{MIRROR}/ubuntu.standin/ubuntu", (codename,), "restricted", keyring)
    write(root / "etc/apt/sources.list.d/ubuntu.sources", source)
    if release == "24.04":
        pin = (
            "Explanation: Ubuntu 24.04 has no libtinfo5.\nPackage: libtinfo5\nPin: release o=Debian\nPin-Priority: -1\n"
        )
        write(root / "etc/apt/preferences.d/ubuntu-standin", pin)


def _install(root: Path, device: Path, system: Distribution) -> None:
    source = _source(MIRROR + mirrored(system.archive), system.suites, system.components, system.keyring)
    write(root / f"etc/apt/sources.list.d/{system.vendor}.sources", source)
    if system.enterprise:
        rocky.pose(root, system.enterprise)
        return
    if system.poses_as:
        _pose_as_ubuntu(root, system.poses_as)
    container.run_in(root, "update-grub", options=(f"--bind={device}",))


def provision(host: Host, fresh: bool) -> None:
    run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "lab", "-f", host.key)
    os.chown(host.key, int(os.environ.get("SUDO_UID", "0")), -1)
    system, root = distribution(host.spec.distribution), host.folder / "root"
    write(host.folder / "variables.json", json.dumps(real_sources(system) if system.identity == "debian" else {}))
    with container.mounted(host.disk, root) as device:
        write(root / f"home/{USER}/.ssh/authorized_keys", host.key.with_suffix(".pub").read_text())
        write(root / "etc/hostname", f"{host.name}\n")
        # QEMU's user network shows this machine's loopback at 10.0.2.2.
        write(root / "etc/hosts", hosts_file(host.name, "10.0.2.2"))
        if hardware.profile(host.spec.profile).soft_roce:
            write(root / "etc/udev/rules.d/90-soft-roce.rules", SOFT_ROCE_RULE)
        if hardware.profile(host.spec.profile).secure_boot:
            uefi.sign_made_up_hardware(host.folder, root, system)
        if fresh:
            _install(root, device, system)
