"""The nccl role: tells NCCL which ports to use, on request."""

from __future__ import annotations

from ....module_utils import topology
from ....module_utils.survey.model import Survey
from ...inputs import values
from ...inputs.expectations import RDMA_DEVICES, rails
from ...inputs.variables import Settings, optional, switch
from ..component import Component, Edits
from ..context import Context
from ..section import Line, Section

_FILE, _NAME, _ENABLED = "/etc/nccl.conf", "NCCL_IB_HCA", switch("nccl")
_SOCKET = "NCCL_SOCKET_IFNAME"
INTERFACE = optional(
    "nccl_socket_interface", values.matching(r"[\w.-]{1,15}", "auto, or the name of one network interface")
)


class Nccl(Section, total=False):
    ib_hca: str
    socket_interface: str | None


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
    interface, known = _interface(ctx.survey, ctx.settings), ctx.survey.activity.interfaces
    lines = [Line(path=_FILE, name=_NAME, value=ib_hca)]
    if ctx.settings.named(INTERFACE) and not enabled:
        ctx.findings.warn("role_is_off", f"{INTERFACE.name} has no effect without {_ENABLED.name}=true.")
    elif interface and (interface in known or not known):
        lines.append(Line(path=_FILE, name=_SOCKET, value=f"={interface}"))
    elif ctx.settings.named(INTERFACE) and ctx.survey.live:
        # With a name that matches nothing, every job fails.
        why = f"This host has no interface {interface} yet" if interface else "This run does not come over SSH"
        message = f"{why}, so {_SOCKET} is not set. {INTERFACE.name} takes one of {', '.join(known)}."
        ctx.findings.warn("nccl_without_interface", message, "nccl")
    return {
        "enabled": enabled and bool(ib_hca),
        "ib_hca": ib_hca,
        "socket_interface": interface,
        "wants": {"lines": lines},
    }


def our_lines(survey: Survey, settings: Settings) -> list[tuple[str, str]]:
    interface = _interface(survey, settings)
    lines = {_NAME: _ib_hca(survey, settings), _SOCKET: interface and f"={interface}"}
    return [(_FILE, f"{name}={value}") for name, value in lines.items() if value and settings[_ENABLED]]


def _interface(survey: Survey, settings: Settings) -> str | None:
    """The PCIe tree cannot tell where hosts reach each other. Where Ansible reaches them is the best guess."""
    named = settings[INTERFACE]
    return survey.activity.connection_interface if named and named.lower() == "auto" else named


def _ib_hca(survey: Survey, settings: Settings) -> str:
    return topology.nccl_ib_hca(topology.pairs(survey, rails(settings)))


COMPONENT = Component(
    plan,
    (INTERFACE,),
    phase="booted",
    edits=Edits((_FILE,), (_ENABLED, RDMA_DEVICES, INTERFACE), our_lines),
    checks=("nccl",),
)
