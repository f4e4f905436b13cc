"""The nccl role: tells NCCL which ports to use, on request."""

from __future__ import annotations

from ....module_utils import topology
from ....module_utils.survey.model import Survey
from ...inputs.expectations import RDMA_DEVICES, rails
from ...inputs.variables import Settings, switch
from ..component import Component, Edits
from ..context import Context
from ..section import Section

_FILE, _NAME, _ENABLED = "/etc/nccl.conf", "NCCL_IB_HCA", switch("nccl")


class Nccl(Section, total=False):
    ib_hca: str


def plan(ctx: Context) -> Nccl:
    enabled, ib_hca = ctx.enabled("nccl", default=False), _ib_hca(ctx.survey, ctx.settings)
    if enabled and not ib_hca:
        message = f"No GPU has an active RDMA port yet, so {_FILE} is left alone until one has."
        ctx.findings.warn("nccl_without_ports", message, "nccl")
    elif enabled and (found := ctx.survey.nccl.get(_NAME)) and found != ib_hca:
        message = (
            f"{_FILE} has {_NAME}={found}, and this run replaces it with {_NAME}={ib_hca}. To keep other ports, "
            f"name them in {RDMA_DEVICES.name}, or set {_ENABLED.name}=false."
        )
        ctx.findings.warn("nccl_ib_hca_replaced", message, "nccl")
    return {
        "enabled": enabled and bool(ib_hca),
        "ib_hca": ib_hca,
        "wants": {"lines": [{"path": _FILE, "name": _NAME, "value": ib_hca}]},
    }


def our_lines(survey: Survey, settings: Settings) -> list[tuple[str, str]]:
    ib_hca = _ib_hca(survey, settings)
    return [(_FILE, f"{_NAME}={ib_hca}")] if settings[_ENABLED] and ib_hca else []


def _ib_hca(survey: Survey, settings: Settings) -> str:
    return topology.nccl_ib_hca(topology.pairs(survey, rails(settings)))


COMPONENT = Component(
    plan, phase="booted", edits=Edits((_FILE,), (_ENABLED, RDMA_DEVICES), our_lines), checks=("nccl",)
)
