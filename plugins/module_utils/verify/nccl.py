"""Checks that /etc/nccl.conf lets NCCL use GPUDirect RDMA. Without it NCCL still runs, slowly and with no word."""

from __future__ import annotations

from .. import topology
from ..checks import Check, failed, passed, skipped
from ..survey.nccl import SETTINGS
from .gpu_memory import peermem_loaded
from .host import Host


def nccl(host: Host) -> Check:
    settings, found = host.survey.nccl, host.survey.nccl.get("NCCL_IB_HCA")
    active = [f"{device.name}:{port.number}" for device in host.survey.rdma for port in device.ports if port.active]
    if host.nics and (
        lines := [f"{name}={value}" for name, value in settings.items() if _turns_off(host, name, value)]
    ):
        summary = f"{SETTINGS} keeps NCCL from GPUDirect RDMA with {' and '.join(lines)}."
        return failed("nccl", summary, cause="nccl_rdma_disabled", fix="Remove that line.")
    wanted = topology.nccl_ib_hca(host.pairs)
    ours = host.wanted.holds("nccl")
    if (ours and found != wanted) or (found and active and not any(_selects(found, port) for port in active)):
        summary = f"{SETTINGS} has NCCL_IB_HCA={found or ''}, and the GPUs' ports are {wanted}."
        return failed("nccl", summary, cause="nccl_wrong_ports", fix="Run site.yml with nccl_enabled=true.")
    if not settings:
        return skipped("nccl", f"{SETTINGS} has no setting for RDMA.")
    unused = [port for port in wanted[1:].split(",") if port and found and not _selects(found, port)]
    summary = f"{SETTINGS} sets NCCL_IB_HCA={found}." if found else f"{SETTINGS} leaves RDMA on."
    return passed("nccl", summary, warning=f"NCCL_IB_HCA leaves out {', '.join(unused)}." if unused else None)


def _turns_off(host: Host, name: str, value: str) -> bool:
    word = (value.split() or [""])[0].upper()
    return {
        "NCCL_IB_DISABLE": word.isdecimal() and int(word) > 0,
        "NCCL_NET": word == "SOCKET",
        "NCCL_NET_GDR_LEVEL": word in ("0", "LOC"),
        "NCCL_DMABUF_ENABLE": word == "0" and not peermem_loaded(host),
    }.get(name, False)


def _selects(setting: str, port: str) -> bool:
    """As NCCL reads it: `^` excludes, `=` asks for whole names and not their starts, and an entry may name a port."""
    device, number = port.split(":")
    listed = setting.removeprefix("^")
    entries = [entry.split(":") for entry in listed.removeprefix("=").split(",") if entry]
    named = any(
        (device == name if listed.startswith("=") else device.startswith(name)) and rest[:1] in ([], [number])
        for name, *rest in entries
    )
    return named != setting.startswith("^")
