"""Checks of what the hardware has reported since the boot: Xids, memory errors, NVLinks and blocked DMA."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from ..hardware import nvidia_smi, nvlink_boards
from ..hardware.pci import ADDRESS
from ..results.checks import Check, failed, passed, skipped, untried
from . import xids
from .host import NEEDS_LIVE_HOST, Host, addresses, explained, known_fault

_XID_CAUSES = ("gpu_memory_error", "nvlink_error", "gpu_firmware_hung", "vgpu_needs_guest_driver")
_UNTIL_A_REBOOT = "The kernel's log keeps the line, so this check fails until the host reboots."
_UNTIL_A_RESET = "This check passes again once `nvidia-smi -q` gives None as the GPU's recovery action."
_SXID = re.compile(r"SXid \((?:PCI:)?([0-9a-f:.]+)\): \d+, (Fatal|Non-fatal).*", re.IGNORECASE)
# Intel's and AMD's IOMMUs, which leave the domain 0000 out in some kernels, and Arm's.
_DMA_FAULT = re.compile(r"DMAR: \[DMA \w+[^\]]*\] Request device|IO_PAGE_FAULT|arm-smmu-v3.* event: \w+ client: ")
_FAULTING_DEVICE = re.compile(r"(?:0x)?(?:([0-9a-f]{4}):)?(?:0x)?([0-9a-f]{2}):(?:0x)?([0-9a-f]{2}\.[0-7])\b")
# The root port's line names the device that sent the error, and the next line is that device's own.
_FATAL_ON_PCIE = (
    re.compile(r"AER: (?:Multiple )?Uncorrect\w+ \(Fatal\) error (?:message )?received(?: from|:) ([0-9a-f:.]{12})"),
    re.compile(r" ([0-9a-f:.]{12}): (?:AER: )?PCIe Bus Error: severity=Uncorrect\w+ \(Fatal\)"),
)
_FATAL_IN_FIRMWARE = (re.compile(r"mlx5_core ([0-9a-f:.]{12}): poll_health:.*Fatal error"),)
_EVIDENCE_LINES = 10


def gpu_health(host: Host) -> Check:
    if not host.gpus:
        return skipped("gpu_health", "There is no GPU.")
    logged = xids.read(host.kernel_log or "")
    # A GPU can go without logging an Xid.
    once_seen = {name for name in host.tree.names("/proc/driver/nvidia/gpus") if ADDRESS.fullmatch(name)}
    lost = once_seen - set(addresses(host.survey.gpus)) | {gpu.address for gpu in host.gpus if gpu.off_bus}
    lost |= {xid.gpu for xid in logged if xid.number == xids.OFF_THE_BUS}
    serious = xids.standing(host, logged)
    evidence = _last(xid.line for xid in serious or logged)
    if gone := tuple(sorted(lost)):
        summary = f"{', '.join(gone)} fell off the bus."
        return known_fault("gpu_health", summary, "gpu_fell_off_bus", evidence=evidence, devices=gone)
    if serious:
        failure = failed(
            "gpu_health",
            f"Since the host booted, the driver has logged {xids.listed(serious)}.",
            cause="gpu_xid_error",
            fix="Drain the host and reset the GPU or reboot. If it recurs, look the Xid up in NVIDIA's list.",
            evidence=evidence,
            devices=tuple(sorted({xid.gpu for xid in serious})),
        )
        failure = explained(failure, "\n".join(xid.line for xid in serious), _XID_CAUSES)
        return _ending(failure, _UNTIL_A_RESET if xids.a_reset_clears(serious) else _UNTIL_A_REBOOT)
    if host.kernel_log is None:
        return host.unreadable("gpu_health", "the kernel's log")
    warning = f"The GPUs need no action after {xids.listed(logged)}, though a job may have ended." if logged else None
    summary = "No GPU is off the bus, and no Xid in the kernel's log calls for action."
    return passed("gpu_health", summary, evidence=evidence, warning=warning)


def _last(lines: Iterable[str]) -> str:
    return "\n".join(list(lines)[-_EVIDENCE_LINES:])


def _ending(failure: Check, how: str) -> Check:
    return replace(failure, fix=f"{failure.fix} {how}")


def dma_faults(host: Host) -> Check:
    devices = host.gpus + host.nics + host.survey.data_direct
    if not devices:
        return skipped("dma_faults", "There is no GPU or NIC.")
    if host.kernel_log is None:
        return untried("dma_faults", "The kernel's log could not be read.")
    blocked = blocked_dma(host.kernel_log, set(addresses(devices)))
    if stopped := tuple(sorted(set(blocked.values()))):
        summary = f"Since the host booted, the IOMMU has blocked DMA of {', '.join(stopped)}."
        failure = known_fault("dma_faults", summary, "iommu_translating", evidence=_last(blocked), devices=stopped)
        return _ending(failure, _UNTIL_A_REBOOT)
    # These only warn, since the kernel resets the device. One that did not come back fails its own checks.
    on_paths = {address for device in devices for address in (device.address, *device.upstream)}
    on_pcie, in_firmware = (
        dict(_lines_about(host.kernel_log, patterns, on_paths)) for patterns in (_FATAL_ON_PCIE, _FATAL_IN_FIRMWARE)
    )
    warnings = []
    if links := sorted(set(on_pcie.values())):
        warnings.append(f"{', '.join(links)} had a fatal PCIe error in this boot. Check its seating and its riser.")
    if nics := sorted(set(in_firmware.values())):
        warnings.append(f"The NIC {', '.join(nics)} had a fatal error in this boot. Check its cooling and firmware.")
    return passed(
        "dma_faults",
        "The kernel's log shows no blocked DMA of a GPU or NIC.",
        evidence=_last([*on_pcie, *in_firmware]),
        warning=" ".join(warnings) or None,
        devices=tuple(sorted({*links, *nics})),
    )


def _lines_about(log: str, patterns: Iterable[re.Pattern[str]], devices: set[str]) -> Iterator[tuple[str, str]]:
    fatal = [line for line in log.splitlines() if "Fatal" in line]
    for pattern in patterns:
        yield from ((line, match[1]) for line in fatal if (match := pattern.search(line)) and match[1] in devices)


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
        fix = "Drain the host, and reset the GPU or reboot, which clears the count. If it recurs, replace the GPU."
        return failed("memory_errors", summary, cause="gpu_memory_error", fix=fix, devices=faulty)
    if not (counts or remapping):
        return untried("memory_errors", "nvidia-smi reports no memory error counts for any GPU.")
    waiting = tuple(gpu for gpu, (pending, _failure) in remapping.items() if pending)
    advice = f"A failing row of memory in {', '.join(waiting)} stays in use until the GPU is reset."
    warning = advice if waiting else None
    return passed("memory_errors", "No GPU has an uncorrectable memory error.", warning=warning, devices=waiting)


def nvlink(host: Host) -> Check:
    sxids = {match[0]: (match[1].lower(), match[2].lower()) for match in _SXID.finditer(host.kernel_log or "")}
    if fatal := {line: switch for line, (switch, kind) in sxids.items() if kind == "fatal"}:
        switches = tuple(sorted(set(fatal.values())))
        summary = f"Since the host booted, the NVSwitch {', '.join(switches)} has logged a fatal error."
        failure = known_fault("nvlink", summary, "nvlink_error", evidence=_last(fatal), devices=switches)
        return _ending(failure, _UNTIL_A_REBOOT)
    if len(host.gpus) < 2 or not host.answers:
        return skipped("nvlink", NEEDS_LIVE_HOST if host.gpus[1:] else "No two GPUs could be linked.")
    up = nvidia_smi.active_nvlinks(host.runner, host.uuids)
    # MIG turns a GPU's links off.
    links = {gpu: count for gpu, count in up.items() if gpu not in host.in_mig_mode}
    switched = bool(host.wanted.get("cuda.fabric.kind") or host.survey.nvswitches)
    check = count_nvlinks(host, links, switched=switched)
    warning = "An NVSwitch has logged errors that are not fatal." if sxids and check.status == "pass" else None
    return replace(check, warning=warning)


def count_nvlinks(host: Host, links: Mapping[str, int], *, switched: bool) -> Check:
    """`links` says how many are up on each GPU."""
    due = nvlink_boards.due(host.gpus, links, switched=switched)
    if not due:
        return skipped("nvlink", "No GPU reports an active NVLink.")
    evidence = "\n".join(f"{gpu}: {links[gpu]} links up" for gpu in due)
    if short := tuple(gpu for gpu in due if links[gpu] < due[gpu]):
        summary = f"NVLinks are down: {', '.join(f'{gpu} has {links[gpu]} of {due[gpu]} up' for gpu in short)}."
        fix = (
            "Drain the host, and power it off and on. If a link stays down, replace the GPU or its bridge. "
            "If every GPU lacks the same number of links, suspect an NVSwitch."
        )
        return failed("nvlink", summary, cause="nvlink_down", fix=fix, evidence=evidence, devices=short)
    return passed("nvlink", "Every GPU has the NVLinks that it should have.", evidence=evidence)
