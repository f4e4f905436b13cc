"""Judges a run of nccl-tests, which says OK however slow it was and whatever way the data went."""

from __future__ import annotations

from ..checks import Check, failed, passed, skipped
from ..commands import Result
from ..errors import HostError, explain
from ..parsers.nccl_tests import parse

_ID = "nccl_tests"
# all_reduce's bus bandwidth falls short of the NICs' sum even on a healthy fabric.
_SHARE = 0.7


def judge(result: Result, min_busbw: float | None, gbps_per_rank: float | None, most_ranks: int) -> Check:
    """The floor is `min_busbw` in GB/s, or else follows from the NIC rate of each of a host's ranks."""
    run = parse(result.output)
    if not (run["ok"] and result.ok):
        summary = "nccl-tests found wrong values." if run["out_of_bounds"] else "nccl-tests did not finish."
        found = explain(HostError(summary, output=result.output))
        fix = found["fix"] or "Run fabric_nccl_command by hand with NCCL_DEBUG=INFO."
        return failed(_ID, summary, cause=found["cause"] or "nccl_failed", fix=fix, evidence=found["evidence"])
    if run["ranks"] == 1:
        return skipped(_ID, "It ran with one rank, so no link carried data.")
    peak = f"Peak bus bandwidth {run['peak_busbw']:g} GB/s"
    if not run["network_channels"]:
        fix = "Run it on two hosts or more, and have the launcher pass NCCL_DEBUG on (mpirun -x NCCL_DEBUG)."
        return failed(_ID, f"{peak}, but its log shows no channel between hosts.", cause="nccl_unproven", fix=fix)
    if staged := run["network_channels"] - run["gpudirect_channels"]:
        return failed(
            _ID,
            f"{peak}, but {staged} of {run['network_channels']} network channels did not use GPUDirect RDMA.",
            cause="nccl_without_gpudirect",
            fix="Check NCCL_IB_HCA and NCCL_NET_GDR_LEVEL: NCCL leaves GPUDirect out on paths through the CPU.",
        )
    ranks = min(run["ranks_per_host"] or most_ranks, most_ranks)
    floor = min_busbw or (gbps_per_rank and _SHARE * gbps_per_rank * ranks / 8)
    if not floor:
        return passed(_ID, f"{peak}, with GPUDirect RDMA.", warning="No floor is known. Set fabric_nccl_min_busbw.")
    if run["peak_busbw"] < floor:
        fix = "Sweep up to 1 GiB or more (-e 8G). If it stays low while every pair passes, look at the switches."
        return failed(_ID, f"{peak}, below the floor of {floor:.1f} GB/s.", cause="nccl_slow", fix=fix)
    unchecked = None if run["validated"] else "The data was not checked; add -c 1."
    return passed(_ID, f"{peak} with GPUDirect RDMA; the floor is {floor:.1f} GB/s.", warning=unchecked)
