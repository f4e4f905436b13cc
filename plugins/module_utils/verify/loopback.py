"""The proof of GPUDirect RDMA: on every pair, known bytes go through the NIC into the GPU's memory and back."""

from __future__ import annotations

import time
from dataclasses import replace
from itertools import groupby

from ..loopback import causes, child
from ..loopback.marks import DATA_DIRECT
from ..loopback.proof import HOST, Attempt, Order
from ..rails import partitions, peer_memory
from ..rails.topology import Pair
from ..results.checks import Check, failed, passed, ruled_out, skipped
from . import gpu_memory, health, pace
from .host import IN_MIG_MODE, NEEDS_LIVE_HOST, Host, addresses, known_fault

ID = "rdma_loopback"


def check(host: Host) -> Check:
    """It also leaves each pair's rates in `host.rates`."""
    if not host.survey.live:
        return ruled_out(ID, NEEDS_LIVE_HOST)
    if not host.pairs:
        return skipped(ID, "There is no GPU.")
    untried = {pair: reason for pair in host.pairs if (reason := _why_never(host, pair) or why_not_now(host, pair))}
    impossible = set(host.pairs) - set(provable(host))
    started = time.monotonic()
    results = _prove(host, [pair for pair in host.pairs if pair not in untried])
    lines = [f"{pair.name}, {_describe(pair, each)}" for pair in results for each in results[pair]]
    evidence = "\n".join([*lines, f"It took {time.monotonic() - started:.2f} s."])
    faults, moved = {}, {}
    for pair, attempts in results.items():
        if reason := next(filter(None, map(causes.impossible, attempts)), None):
            untried[pair] = reason
            impossible.add(pair)
        elif reason := next(filter(None, map(causes.occupied, attempts)), None):
            untried[pair] = reason
        elif fault := _fault(host, attempts):
            faults[pair] = fault
        else:
            moved[pair] = [each for each in attempts if not each.failure]
            host.rates[pair] = {each.memory: {"write": each.write_gbps, "read": each.read_gbps} for each in moved[pair]}
    if faults:
        return replace(_failure(host, faults), evidence=evidence)
    slow = pace.shortfalls(host, moved)
    if failure := pace.failure(ID, host, slow):
        return replace(failure, evidence=evidence)
    if untried:
        by_reason = {reason: [pair.name for pair in untried if untried[pair] == reason] for reason in untried.values()}
        summary = " ".join(f"Not tried on {', '.join(names)}: {reason}" for reason, names in by_reason.items())
        return replace(skipped(ID, summary), evidence=evidence, excused=impossible.issuperset(untried))
    return replace(_success(host, slow, moved), evidence=evidence)


def provable(host: Host) -> list[Pair]:
    """The pairs whose hardware is not known to rule the proof out."""
    return [pair for pair in host.pairs if not _why_never(host, pair)]


def _why_never(host: Host, pair: Pair) -> str | None:
    return IN_MIG_MODE if pair.gpu in host.in_mig_mode else None


def why_not_now(host: Host, pair: Pair) -> str | None:
    if pair.nic not in addresses(host.nics):
        return "The device is software RDMA, so no NIC would be tested."
    if not pair.active:
        return "The port is not active."
    return None


def order_for(host: Host, pair: Pair) -> Order:
    offered = {"peermem": gpu_memory.peermem_loaded(host), "dmabuf": not gpu_memory.why_no_dmabuf(host)}
    # Where neither is in place, the attempt gives the reason.
    ways = [way for way in offered if offered[way]] or ["peermem"]
    own = [*ways, DATA_DIRECT] if pair.data_direct else ways
    least = {way: pace.marks_of(host, pair, way).least for way in own}
    keys = [int(link["pkey"], 16) for link in host.wanted.get("rails.links", ()) if link["pkey"]]
    return Order(pair, least, partitions.index_of_pair(host.survey, pair, keys[0] if keys else None))


def cpus_near(host: Host, device: str) -> set[int]:
    mask = int((host.tree.text(f"/sys/bus/pci/devices/{device}/local_cpus") or "0").replace(",", ""), 16)
    return {cpu for cpu in range(mask.bit_length()) if mask >> cpu & 1}


def _prove(host: Host, pairs: list[Pair]) -> dict[Pair, list[Attempt]]:
    """One process serves all pairs of a GPU whose NICs are near the same CPUs."""
    results: dict[Pair, list[Attempt]] = {}
    for (gpu, cpus), group in groupby(pairs, lambda pair: (pair.gpu, cpus_near(host, pair.nic))):
        uuid, own = host.for_cuda(gpu), list(group)
        results.update(zip(own, child.prove([order_for(host, pair) for pair in own], uuid, cpus, host.timeout)))
    return results


def _fault(host: Host, attempts: list[Attempt]) -> Attempt | None:
    """DMA-BUF may be lacking, as long as it is neither the only way nor the plan's. So may Data Direct."""
    needed = host.wanted.insists("rdma_core") and host.wanted.get("rdma_path") == "dmabuf"
    spare = {DATA_DIRECT}
    if not needed and any(each.memory == "peermem" for each in attempts):
        spare.add("dmabuf")
    failures = (each for each in attempts if each.failure)
    return next((each for each in failures if not (each.memory in spare and causes.not_offered(each))), None)


def _failure(host: Host, faults: dict[Pair, Attempt]) -> Check:
    pair, first = next(iter(faults.items()))
    more = f" {len(faults) - 1} more of the {len(host.pairs)} pairs failed." if len(faults) > 1 else ""
    summary = f"{pair.name}, {_describe(pair, first)}.{more}"
    devices = tuple(dict.fromkeys(device for each in faults for device in (each.gpu, each.nic)))
    if (
        health.blocked_dma(host.read_kernel_log(), {pair.nic}).keys()
        - health.blocked_dma(host.kernel_log, {pair.nic}).keys()
    ):
        return known_fault(ID, f"{summary} The IOMMU blocked it.", "iommu_translating", devices=devices)
    cause, fix = causes.explain(first, pair.kind)
    if fix is None:
        return known_fault(ID, summary, cause, devices=devices)
    return failed(ID, summary, cause=cause, fix=fix, devices=devices)


def _success(host: Host, slow: list[pace.Shortfall], moved: dict[Pair, list[Attempt]]) -> Check:
    ways = dict.fromkeys(pair.kind.name_of(way) for pair, rates in host.rates.items() for way in rates if way != HOST)
    count = "the one pair" if len(host.pairs) == 1 else f"all {len(host.pairs)} pairs"
    warnings = []
    if slow:
        warnings.append(
            f"{'; '.join(map(str, slow))}. That is only a warning, since a busy host is slow too. fabric.yml measures "
            "the rate properly."
        )
    if indirect := [pair for pair, rates in host.rates.items() if pair.data_direct and DATA_DIRECT not in rates]:
        warnings.append(
            f"The drivers offer no Data Direct for {', '.join(pair.name for pair in indirect)}. "
            "So the proof took the slower path through the CPU, as jobs will."
        )
    summary = [f"Known bytes went through the NIC into GPU memory and back on {count}, by {' and '.join(ways)}."]
    if any(attempt.only_reads for attempts in moved.values() for attempt in attempts):
        summary.append("The NIC offers no RDMA write, so reads moved them in both directions.")
    # The check rdma_path warns of this one.
    if missing := peer_memory.missing_for_efas(host.survey, [rail.nic for rail in host.rails]):
        summary.append(missing)
    if missing := _efas_without_dmabuf(host):
        warnings.append(missing)
    return passed(
        ID,
        " ".join(summary),
        warning=" ".join(warnings) or None,
        devices=tuple(dict.fromkeys(pair.gpu for pair in [*(each.pair for each in slow), *indirect])),
    )


def _efas_without_dmabuf(host: Host) -> str | None:
    if host.kind.nvidia_peermem or all("dmabuf" in rates for rates in host.rates.values()):
        return None
    reason = gpu_memory.why_no_dmabuf(host) or "the GPU's driver, the EFA's driver or rdma-core does not offer it"
    return (
        f"The EFAs cannot reach GPU memory by DMA-BUF: {reason}. NCCL does without it. Programs that register GPU "
        "memory in no other way need it, such as perftest with --use_cuda_dmabuf."
    )


def _describe(pair: Pair, attempt: Attempt) -> str:
    way = pair.kind.name_of(attempt.memory)
    memory = {"host": "host memory", "gpu": "CUDA"}.get(attempt.memory, f"GPU memory by {way}")
    if attempt.failure:
        return f"{memory}: {attempt.failure.step}: {attempt.failure.detail}"
    into = "read into it" if attempt.only_reads else "write"
    return f"{memory}: {into} {attempt.write_gbps:g} Gb/s, read {attempt.read_gbps:g} Gb/s"
