"""Tells NCCL which ports to use, on request."""

from __future__ import annotations

from ....module_utils import topology
from ..context import Context, Section

VARIABLES = ()


def plan(ctx: Context) -> Section:
    enabled = ctx.enabled("nccl", default=False)
    ib_hca = topology.nccl_ib_hca(topology.pairs(ctx.survey))
    if enabled and not ib_hca:
        message = "No GPU has an active RDMA port yet, so /etc/nccl.conf is left alone until one has."
        ctx.findings.warn("nccl_without_ports", message, "nccl")
    return {"enabled": enabled and bool(ib_hca), "ib_hca": ib_hca}
