"""What a live host is doing: this connection, jobs on its GPUs, and the room left on its disks."""

from __future__ import annotations

import os
import re
import shutil

from ..commands import Runner
from .model import Activity, Disk
from .pci import ADDRESS
from .tree import Tree

DRAINED_MARKER = "/var/lib/gpudirect/drained"

_SCHEDULERS = ("slurmd", "kubelet", "k3s-agent", "k3s-server")
# These hold a GPU open without computing on it. The kernel cuts a process's name at 15 characters.
_GPU_DAEMONS = (
    "dcgm-exporter",
    "gpu-feature-dis",
    "nv-fabricmanage",
    "nv-hostengine",
    "nvidia-device-p",
    "nvidia-gridd",
    "nvidia-imex",
    "nvidia-persiste",
    "nvidia-powerd",
    "nvidia-smi",
)
_OF_CONTAINERS = re.compile("veth|cali|lxc")
_FOLDERS = ("/boot", "/usr", "/var")


def read(tree: Tree, runner: Runner | None) -> Activity:
    processes = {pid: tree.text(f"/proc/{pid}/comm") for pid in tree.names("/proc", "[0-9]*")}
    interface = _connection_interface(tree, runner) if runner and tree.live else None
    jobs = {
        f"{name} (pid {pid})": minors
        for pid, name in (processes.items() if tree.exists("/sys/module/nvidia") else ())
        if name not in _GPU_DAEMONS and (minors := _open_gpus(tree, pid))
    }
    return Activity(
        connection_interface=interface,
        connection_devices=devices_beneath(tree, interface) if interface else [],
        interfaces=[name for name in tree.names("/sys/class/net") if not _OF_CONTAINERS.match(name)]
        if tree.live
        else [],
        gpu_jobs=list(jobs),
        held_gpus=_held(tree, jobs),
        schedulers=[name for name in _SCHEDULERS if name in processes.values()],
        left_drained=tree.exists(DRAINED_MARKER),
        disks={folder: _disk(folder) for folder in _FOLDERS if tree.live and tree.exists(folder)},
    )


def devices_beneath(tree: Tree, interface: str) -> list[str]:
    """The PCI functions that carry an interface, through any bonds, bridges and VLANs."""
    path = f"/sys/class/net/{interface}"
    # A virtual function goes down with its physical one.
    links = [f"{path}/device", *[f"{path}/device/physfn"] * tree.exists(f"{path}/device/physfn")]
    own = [address for link in links for address in ADDRESS.findall(tree.resolve(link))[-1:]]
    lower = (name.removeprefix("lower_") for name in tree.names(path, "lower_*"))
    return sorted({*own, *(address for name in lower for address in devices_beneath(tree, name))})


def _open_gpus(tree: Tree, pid: str) -> set[str]:
    """The minor numbers of their device nodes."""
    targets = (tree.link(f"/proc/{pid}/fd/{number}") or "" for number in tree.names(f"/proc/{pid}/fd"))
    return {match[1] for target in targets if (match := re.fullmatch(r"/dev/nvidia(\d+)", target))}


def _held(tree: Tree, jobs: dict[str, set[str]]) -> dict[str, str]:
    """Empty where the driver does not tell each GPU's number. Any of them may then be held."""
    folder = "/proc/driver/nvidia/gpus"
    held: dict[str, str] = {}
    for address in tree.names(folder) if jobs else ():
        if not (minor := re.search(r"Device Minor:\s+(\d+)", tree.text(f"{folder}/{address}/information") or "")):
            return {}
        held |= {address.lower(): job for job, minors in jobs.items() if minor[1] in minors}
    return held


def _connection_interface(tree: Tree, runner: Runner) -> str | None:
    if not (connection := ssh_connection(tree)):
        return None
    client, server = connection
    route = re.search(r"\bdev (\S+)", runner.run(["ip", "route", "get", client, "from", server]).stdout)
    return route[1] if route else None


def ssh_connection(tree: Tree) -> tuple[str, str] | None:
    """The client's address and ours. sudo drops SSH_CONNECTION, but a process further up still has it."""
    pid = str(os.getpid())
    while pid != "0":
        for setting in (tree.text(f"/proc/{pid}/environ") or "").split("\0"):
            if ends := re.fullmatch(r"SSH_CONNECTION=([^\s%]+)\S* \d+ ([^\s%]+)\S* \d+", setting):
                return ends[1], ends[2]
        parent = re.search(r"^PPid:\s*(\d+)", tree.text(f"/proc/{pid}/status") or "", re.MULTILINE)
        pid = parent[1] if parent else "0"
    return None


def _disk(folder: str) -> Disk:
    mount = os.path.realpath(folder)
    while not os.path.ismount(mount) and mount != "/":
        mount = os.path.dirname(mount)
    return Disk(mount, shutil.disk_usage(folder).free >> 20)
