"""Checks of what the hardware has reported since the boot: Xids, memory errors, NVLinks and blocked DMA."""

from __future__ import annotations

import re

from .. import nvidia_smi
from ..checks import Check, failed, passed, skipped
from ..survey.pci import ADDRESS
from .host import NEEDS_LIVE_HOST, Host, addresses, explained, known_fault

_XID = re.compile(r"NVRM: Xid \((?:PCI:)?([0-9a-f:]+)[.0-7]*\): (\d+).*", re.IGNORECASE)
_XID_OFF_THE_BUS = 79
# NVIDIA's device plugin blames these on the application, and keeps the GPU in service.
_APPLICATION_XIDS = (13, 31, 43, 45, 68, 109)
_XID_CAUSES = ("gpu_memory_error", "nvlink_error", "gpu_firmware_hung", "vgpu_needs_guest_driver")
_SXID = re.compile(r"SXid \((?:PCI:)?([0-9a-f:.]+)\): \d+, (Fatal|Non-fatal).*", re.IGNORECASE)
# Intel's and AMD's IOMMUs, which leave the domain 0000 out in some kernels.
_DMA_FAULT = re.compile(r"DMAR: \[DMA \w+[^\]]*\] Request device|IO_PAGE_FAULT")
_FAULTING_DEVICE = re.compile(r"(?:0x)?(?:([0-9a-f]{4}):)?(?:0x)?([0-9a-f]{2}):(?:0x)?([0-9a-f]{2}\.[0-7])\b")
_EVIDENCE_LINES = 10


def gpu_health(host: Host) -> Check:
    if not host.gpus:
        return skipped("gpu_health", "There is no GPU.")
    xids = {match[0]: (f"{match[1].lower()}.0", int(match[2])) for match in _XID.finditer(host.kernel_log or "")}
    # A GPU can go without logging an Xid.
    once_seen = {name for name in host.tree.names("/proc/driver/nvidia/gpus") if ADDRESS.fullmatch(name)}
    lost = once_seen - set(addresses(host.survey.gpus)) | {gpu.address for gpu in host.gpus if gpu.off_bus}
    lost |= {gpu for gpu, number in xids.values() if number == _XID_OFF_THE_BUS}
    serious = {line: xid for line, xid in xids.items() if xid[1] not in _APPLICATION_XIDS}
    evidence = "\n".join(list(serious or xids)[-_EVIDENCE_LINES:])
    if gone := tuple(sorted(lost)):
        summary = f"{', '.join(gone)} fell off the bus."
        return known_fault("gpu_health", summary, "gpu_fell_off_bus", evidence=evidence, devices=gone)
    if serious:
        failure = failed(
            "gpu_health",
            f"Since this boot: {_list_xids(serious)}.",
            cause="gpu_xid_error",
            fix="Drain the host and reset the GPU or reboot. If it recurs, look the Xid up in NVIDIA's list.",
            evidence=evidence,
            devices=tuple(sorted({gpu for gpu, _number in serious.values()})),
        )
        return explained(failure, "\n".join(serious), _XID_CAUSES)
    if host.kernel_log is None:
        return host.unreadable("gpu_health", "the kernel's log")
    warning = f"Applications caused {_list_xids(xids)}." if xids else None
    summary = "No GPU is off the bus, and the kernel's log has no serious Xid."
    return passed("gpu_health", summary, evidence=evidence, warning=warning)


def _list_xids(xids: dict[str, tuple[str, int]]) -> str:
    return ", ".join(f"Xid {number} on {gpu}" for gpu, number in sorted(set(xids.values())))


def dma_faults(host: Host) -> Check:
    ours = set(addresses(host.gpus + host.nics))
    if not ours:
        return skipped("dma_faults", "There is no GPU or NIC.")
    if host.kernel_log is None:
        return skipped("dma_faults", "The kernel's log could not be read.")
    blocked = blocked_dma(host.kernel_log, ours)
    if devices := tuple(sorted(set(blocked.values()))):
        summary = f"Since this boot, the IOMMU has blocked DMA of {', '.join(devices)}."
        evidence = "\n".join(list(blocked)[-_EVIDENCE_LINES:])
        return known_fault("dma_faults", summary, "iommu_translating", evidence=evidence, devices=devices)
    return passed("dma_faults", "The kernel's log shows no blocked DMA of a GPU or NIC.")


def blocked_dma(log: str | None, devices: set[str]) -> dict[str, str]:
    """Each line in which the IOMMU blocks one of those devices, with its address."""
    return {
        line: address
        for line in filter(_DMA_FAULT.search, (log or "").splitlines())
        for domain, bus, function in _FAULTING_DEVICE.findall(line)
        if (address := f"{domain or '0000'}:{bus}:{function}") in devices
    }


def memory_errors(host: Host) -> Check:
    if not host.answers:
        return skipped("memory_errors", NEEDS_LIVE_HOST)
    errors = nvidia_smi.query(host.runner, "ecc.errors.uncorrected.volatile.total").rows
    counts = {gpu: int(count) for gpu, (count,) in errors.items() if count.isdecimal()}
    remapping = {
        gpu: [value in ("Yes", "1") for value in row]
        for gpu, row in nvidia_smi.remapped_rows(host.runner, "pending", "failure").items()
        if set(row) <= {"Yes", "No", "1", "0"}
    }
    if worn := tuple(gpu for gpu, (_pending, failure) in remapping.items() if failure):
        summary = f"{', '.join(worn)} could not remap a failed row of its memory."
        fix = "Drain the host, and have the GPU replaced: a reset does not cure this."
        return failed("memory_errors", summary, cause="gpu_memory_error", fix=fix, devices=worn)
    if faulty := tuple(gpu for gpu, count in counts.items() if count):
        summary = f"Uncorrectable memory errors: {', '.join(f'{counts[gpu]} on {gpu}' for gpu in faulty)}."
        return known_fault("memory_errors", summary, "gpu_memory_error", devices=faulty)
    if not (counts or remapping):
        return skipped("memory_errors", "No GPU tells its memory errors.")
    waiting = tuple(gpu for gpu, (pending, _failure) in remapping.items() if pending)
    warning = f"Reset {', '.join(waiting)}, which then takes a failing row of memory out of use." if waiting else None
    return passed("memory_errors", "No GPU has an uncorrectable memory error.", warning=warning, devices=waiting)


def nvlink(host: Host) -> Check:
    sxids = {match[0]: (match[1].lower(), match[2].lower()) for match in _SXID.finditer(host.kernel_log or "")}
    if fatal := {line: switch for line, (switch, kind) in sxids.items() if kind == "fatal"}:
        switches = tuple(sorted(set(fatal.values())))
        summary = f"Since this boot, the NVSwitch {', '.join(switches)} has logged a fatal error."
        evidence = "\n".join(list(fatal)[-_EVIDENCE_LINES:])
        return known_fault("nvlink", summary, "nvlink_error", evidence=evidence, devices=switches)
    if len(host.gpus) < 2 or not host.survey.live:
        return skipped("nvlink", NEEDS_LIVE_HOST if host.gpus[1:] else "No two GPUs could be linked.")
    up = nvidia_smi.active_nvlinks(host.runner)
    # MIG turns a GPU's links off.
    links = {
        gpu: up[uuid] for gpu, (uuid, _version, mig) in host.listing.rows.items() if uuid in up and mig != "Enabled"
    }
    models = {gpu.address: gpu.model for gpu in host.gpus}
    # A card without a bridge has none. On a board every GPU has them all.
    board = bool(host.wanted.get("cuda.fabric.kind") or host.survey.nvswitches)
    due = {
        gpu: max(1, *(count for other, count in links.items() if models.get(other) == models[gpu]))
        for gpu in links
        if gpu in models and (board or links[gpu])
    }
    if not due:
        return skipped("nvlink", "No GPU reports an active NVLink.")
    evidence = "\n".join(f"{gpu}: {links[gpu]} links up" for gpu in due)
    if short := tuple(gpu for gpu in due if links[gpu] < due[gpu]):
        summary = f"NVLinks are down: {', '.join(f'{gpu} has {links[gpu]} up' for gpu in short)}."
        fix = "Drain the host, and power it off and on. If a link stays down, replace the GPU or its bridge."
        return failed("nvlink", summary, cause="nvlink_down", fix=fix, evidence=evidence, devices=short)
    warning = "An NVSwitch has logged errors that are not fatal." if sxids else None
    return passed("nvlink", "No GPU has fewer NVLinks up than the others.", evidence=evidence, warning=warning)
