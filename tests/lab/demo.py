"""`make demo`: site.yml on a new lab host."""

from __future__ import annotations

import subprocess
import sys

from . import runs, settings
from .distributions import distribution
from .host import Host, ansible_environment
from .system import say

STAND_INS = {
    "hardware": "The GPU is emulated, and its memory is host memory. The NIC is Soft-RoCE, shown as a ConnectX.",
    "repositories": "NVIDIA's driver, CUDA, DOCA-OFED, GDRCopy and DPDK are small programs of the lab's, from its own "
    "signed repositories.",
    "distribution": "The host says that it is Ubuntu, and is Debian 12.",
}
REAL = "SSH, apt, DKMS, GRUB, the initramfs, the reboot, the kernel, its IOMMU, systemd and libibverbs are real."


def main() -> None:
    host, folder = Host("node0", "demo"), settings.PROJECT / "reports" / "demo"
    folder.mkdir(parents=True, exist_ok=True)
    host.control("destroy")
    try:
        host.control("create")
        spec = host.spec
        status = subprocess.call(runs.command([host], folder, "site.yml"), env=ansible_environment())
    finally:
        host.control("destroy")
    used = {
        "hardware": True,
        "repositories": spec.repositories == "standin",
        "distribution": distribution(spec.distribution).poses_as,
    }
    say(REAL)
    for part, sentence in STAND_INS.items():
        if used[part]:
            say(f"Stand-in: {sentence}")
    say(f"The report is {folder / 'report.html'}")
    sys.exit(status)


if __name__ == "__main__":
    main()
