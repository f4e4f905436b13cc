"""Clears ACS on the bridges between GPUs, and between GPUs and RDMA NICs. Managed by gpudirect.rdma.

It runs at every boot and reads the PCIe tree anew, since addresses move when cards or firmware change.
It stands alone because the collection is not on the host.
"""

from __future__ import annotations

import os
import re
import sys
from pathlib import Path

EXTENDED_CAPABILITIES = 0x100
ACS = 0x000D
CONTROL = 6
REDIRECTS = 0x04 | 0x08 | 0x20


def read(path: Path) -> str:
    try:
        return path.read_text(errors="replace").strip()
    except OSError:
        return ""


def why_acs_must_stay(root: Path, devices: list[Path]) -> str | None:
    cpuinfo = read(root / "proc/cpuinfo")
    flags = re.search(r"^flags\s*:(.*)", cpuinfo, re.MULTILINE)
    # Arm has no hypervisor flag.
    signs = flags[1] if flags else read(root / "sys/class/dmi/id/product_name")
    if re.search(r"\bhypervisor\b|Virtual Machine|VMware|Google Compute Engine", signs):
        return "this is a virtual machine"
    for device in devices:
        # rshim, on the host itself, binds a BlueField's management function to vfio-pci.
        rshim = (read(device / "vendor"), read(device / "class")[:6]) == ("0x15b3", "0x0801")
        if not rshim and re.search("vfio|pci-stub|pciback", (device / "driver").resolve().name):
            return f"{device.name} is set aside for a guest"
    return None


def bridges_between_peers(devices: list[Path]) -> list[Path]:
    kinds = {device: f"{read(device / 'vendor')} {read(device / 'class')[:6]}" for device in devices}
    gpus = [device for device in devices if kinds[device] in ("0x10de 0x0300", "0x10de 0x0302")]
    # The NIC's driver may not have loaded yet.
    mellanox = ("0x15b3 0x0200", "0x15b3 0x0207", "0x15b3 0x0c06")
    nics = [device for device in devices if kinds[device] in mellanox or (device / "infiniband").is_dir()]
    above_one_only = {bridge for gpu in gpus for peer in gpus + nics for bridge in {*gpu.parents} ^ {*peer.parents}}
    return sorted(above_one_only.intersection(devices))


def control_offset(config: bytes) -> int | None:
    offset, seen = EXTENDED_CAPABILITIES, set()
    while EXTENDED_CAPABILITIES <= offset <= len(config) - 8 and offset not in seen:
        seen.add(offset)
        header = int.from_bytes(config[offset : offset + 4], "little")
        if header & 0xFFFF == ACS:
            return offset + CONTROL
        offset = header >> 20 & 0xFFC
    return None


def clear(bridge: Path) -> None:
    with (bridge / "config").open("r+b", buffering=0) as config:
        offset = control_offset(config.read())
        if offset is None:
            return
        before = int.from_bytes(os.pread(config.fileno(), 2, offset), "little")
        if not before & REDIRECTS:
            return
        os.pwrite(config.fileno(), b"\0\0", offset)
        if int.from_bytes(os.pread(config.fileno(), 2, offset), "little") & REDIRECTS:
            raise OSError("the bridge kept its setting")
    print(f"{bridge.name}: ACS control {before:04x} cleared")


def main(root: Path = Path("/")) -> int:
    devices = [link.resolve() for link in (root / "sys/bus/pci/devices").iterdir()]
    if reason := why_acs_must_stay(root, devices):
        print(f"ACS is left as it is: {reason}.")
        return 0
    status = 0
    for bridge in bridges_between_peers(devices):
        try:
            clear(bridge)
        except OSError as error:
            print(f"{bridge.name}: cannot clear ACS: {error}", file=sys.stderr)
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
