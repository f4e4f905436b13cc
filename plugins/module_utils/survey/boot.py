"""Which kernel is running, and which one boots next."""

from __future__ import annotations

from ansible.module_utils.compat.version import LooseVersion

from ..boot import loader
from .model import Boot
from .tree import Tree

FUTILE_REBOOT = "/var/lib/gpudirect/futile-reboot"


def read(tree: Tree) -> Boot:
    running = tree.text("/proc/sys/kernel/osrelease")
    kernels = sorted((name.partition("-")[2] for name in tree.names("/boot", "vmlinu[xz]-*")), key=_age)
    cmdline = (tree.text("/proc/cmdline") or "").split()
    linux, fault = loader.next_entry(tree, cmdline, running)
    chosen = linux[0].rpartition("/")[2].partition("-")[2] if linux else None
    return Boot(
        running_kernel=running,
        cmdline=cmdline,
        next_kernel=chosen if chosen in kernels else next(reversed(kernels), running),
        next_cmdline=linux[1:] if linux else None,
        kernels=kernels,
        kernels_with_headers=[
            kernel for kernel in tree.names("/lib/modules") if tree.exists(f"/lib/modules/{kernel}/build/Makefile")
        ],
        grub=loader.is_known(tree) or (False if tree.live else None),
        default_fault=fault if kernels else None,
        futile_reboot=tree.text(FUTILE_REBOOT),
    )


def _age(kernel: str) -> tuple[bool, list[int], bool, list[int]]:
    """As GRUB orders kernels: a backup comes first of all, and a release candidate before its release."""
    numbers = [part for part in LooseVersion(kernel or "0").version if isinstance(part, int)]
    return not kernel.endswith((".old", "-bak", "-old", "-tmp", "~")), numbers[:3], "rc" not in kernel, numbers[3:]
