"""The nccl role: tells NCCL which ports to use, on request."""

from __future__ import annotations

from ....module_utils import topology
from ....module_utils.survey.model import Survey
from ...inputs.variables import Settings, switch
from ..component import Component, Edits
from ..context import Context
from ..section import Section

_FILE, _NAME, _ENABLED = "/etc/nccl.conf", "NCCL_IB_HCA", switch("nccl")


class Nccl(Section, total=False):
    ib_hca: str


def plan(ctx: Context) -> Nccl:
    enabled, ib_hca = ctx.enabled("nccl", default=False), topology.nccl_ib_hca(topology.pairs(ctx.survey))
    if enabled and not ib_hca:
        message = f"No GPU has an active RDMA port yet, so {_FILE} is left alone until one has."
        ctx.findings.warn("nccl_without_ports", message, "nccl")
    return {
        "enabled": enabled and bool(ib_hca),
        "ib_hca": ib_hca,
        "wants": {"lines": [{"path": _FILE, "name": _NAME, "value": ib_hca}]},
    }


def our_lines(survey: Survey, settings: Settings) -> list[tuple[str, str]]:
    ib_hca = topology.nccl_ib_hca(topology.pairs(survey))
    return [(_FILE, f"{_NAME}={ib_hca}")] if settings[_ENABLED] and ib_hca else []


COMPONENT = Component(plan, phase="booted", edits=Edits((_FILE,), (_ENABLED,), our_lines), checks=("nccl",))
