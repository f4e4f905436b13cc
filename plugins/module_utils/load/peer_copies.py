"""Known bytes go from each GPU to each other one."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from ctypes import byref, c_int, c_size_t, c_uint64
from dataclasses import replace
from functools import partial
from itertools import permutations

from ..hardware import nvidia_smi
from ..loopback.native import Failure
from ..loopback.proof import COMPARE
from ..results.checks import Check, Figure, failed, not_applicable, passed, untried
from . import marks
from .device import Device, Span, new_seed
from .findings import Finding, some, suspects, too_slow, trouble
from .host_copies import COPY_BYTES, LEAST_ROUNDS, gbytes
from .rig import Job, Rig, rounds

ID = "gpu_to_gpu"
_NO_ACCESS_FIX = (
    "Jobs would copy through the host instead. Check that Fabric Manager runs where there is an NVSwitch, and that the "
    "driver was not loaded with NVreg_NvLinkDisable. Then reset the GPUs."
)
_SLOW_FIX = (
    "Read the links' errors with `nvidia-smi nvlink --errorcounters`, and power the host off and on. If it stays slow, "
    "have the GPU, its bridge or its board replaced."
)


def check(rig: Rig, seconds: float) -> Check:
    if len(rig.gpus) < 2:
        return not_applicable(ID, "The host has one GPU.")
    uuids = rig.host.uuids
    rates = {gpu: min(links) for gpu, links in nvidia_smi.nvlink_rates(rig.host.runner, uuids).items() if links}
    links = nvidia_smi.nvlinks_between(rig.host.runner, list(uuids)) if rates else {}
    found = rig.run([Job(rig.gpus, partial(_copy_between_all, rig.gpus, seconds))], seconds)
    linked = {pair: count for pair, count in (links or {}).items() if set(pair) <= rates.keys()}
    figures = [_figure(rig, each, linked.get(each.devices), rates) for each in found if each.values]
    verdict = trouble(ID, found, "peer_copy_wrong_bytes") or _verdict(found, figures)
    if links is None and verdict.status == "pass":
        verdict = untried(ID, "The bytes were right, but `nvidia-smi topo -m` did not show which GPUs share NVLinks.")
    return verdict.with_figures(figures)


def _copy_between_all(gpus: Sequence[str], seconds: float) -> Iterator[Finding]:
    devices: dict[str, Device] = {}
    for gpu in gpus:
        yield Finding(gpu, (gpu,))
        devices[gpu] = Device(gpu)
    sizes, spans = [], {}
    for device in devices.values():
        device.enter()
        sizes.append(device.fitting(COPY_BYTES, 8))
    for gpu, device in devices.items():
        device.enter()
        spans[gpu] = device.span(min(sizes))
    pairs = list(permutations(gpus, 2))
    for pair in pairs:
        yield (begun := Finding(" -> ".join(pair), pair))
        source, target = (devices[gpu] for gpu in pair)
        direct = _set_access("cuCtxEnablePeerAccess", source, target, 0)
        try:
            rate = _copy(source, spans[pair[0]], target, spans[pair[1]], seconds / len(pairs))
            yield replace(begun, values={"gbytes": rate, "direct": direct})
        except Failure as failure:
            # After an error of CUDA's, the context can do nothing more.
            if failure.step != COMPARE:
                raise
            yield replace(begun, failure=failure)
        # Without an NVSwitch, a GPU can have only eight peers at a time.
        _set_access("cuCtxDisablePeerAccess", source, target)


def _set_access(function: str, one: Device, other: Device, *flags: int) -> bool:
    """Return whether each can reach the other. If not, a copy succeeds all the same, through host memory."""
    can = c_int()
    for own, peer in ((one, other), (other, one)):
        own.must("cuDeviceCanAccessPeer", byref(can), own.device, peer.device)
        if not can.value:
            return False
    for own, peer in ((one, other), (other, one)):
        own.enter()
        own.must(function, peer.context, *flags)
    return True


def _copy(source: Device, start: Span, target: Device, end: Span, seconds: float) -> float:
    ends = (c_uint64(end.start), target.context, c_uint64(start.start), source.context)
    times = []
    for _round in rounds(seconds, LEAST_ROUNDS):
        source.enter()
        source.fill(start, seed := new_seed())
        times.append(source.timed(lambda: source.must("cuMemcpyPeerAsync", *ends, c_size_t(end.size), source.stream)))
        target.enter()
        target.compare([(end, seed)])
    return gbytes(end.size, times)


def _figure(rig: Rig, finding: Finding, links: int | None, rates: Mapping[str, float]) -> Figure:
    """Over PCIe the rate depends on the CPU between the two, so it has no mark and no siblings."""
    value = finding.values["gbytes"]
    if not links:
        path = "over PCIe" if finding.values["direct"] else "through the host"
        return Figure(finding.part, f"GPU to GPU {path}", value, "GB/s")
    mark = marks.over_nvlink(links, min(rates[gpu] for gpu in finding.devices))
    group = f"{rig.model(finding.devices[0])} with {links} NVLinks"
    return Figure(finding.part, "GPU to GPU over NVLink", value, "GB/s", mark, group)


def _verdict(found: Sequence[Finding], figures: list[Figure]) -> Check:
    pairs = {each.part: each for each in found if each.values}
    if apart := [pairs[each.part].devices for each in figures if each.mark and not pairs[each.part].values["direct"]]:
        lines = [
            f"NVLink joins {one} and {other}, but CUDA gives them no peer access."
            for one, other in apart
            if one < other
        ]
        evidence, devices = "\n".join(lines), suspects(apart)
        return failed(ID, some(lines), cause="no_peer_access", fix=_NO_ACCESS_FIX, evidence=evidence, devices=devices)
    if slow := too_slow(figures):
        lines = [f"{each.part} moves {each.value:g} GB/s over NVLink, and should reach {each.mark:g}." for each in slow]
        evidence, devices = "\n".join(lines), suspects([pairs[each.part].devices for each in slow])
        return failed(ID, some(lines), cause="nvlink_slow", fix=_SLOW_FIX, evidence=evidence, devices=devices)
    rates = [each.value or 0 for each in figures if each.mark]
    over = f" {len(rates)} of them use NVLink, at {min(rates):g} GB/s or more." if rates else " None has NVLink."
    return passed(ID, f"Known bytes arrived on all {len(pairs)} ordered pairs of GPUs.{over}")
