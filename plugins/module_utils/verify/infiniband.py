"""Checks what an active InfiniBand port hides: a dead subnet manager, a link below its best, and a bad cable."""

from __future__ import annotations

from ..checks import Check, failed, passed, skipped
from ..network import counters
from ..network.infiniband import Fabric
from .host import Host

ID = "infiniband"
_RESEAT = "Reseat or replace the cable. If that rate is meant, set gpudirect_expect_port_gbps to it."


def check(host: Host) -> Check:
    ports = [
        (rail, rail.device, rail.port)
        for rail in host.rails
        if rail.infiniband and rail.active and rail.device and rail.port
    ]
    if not ports:
        return skipped(ID, "No rail is an active InfiniBand port.")
    dead, narrow, warnings, asked = {}, {}, [], False
    for rail, device, port in ports:
        fabric = Fabric(host.runner, device, port.number)
        answers = fabric.manager_answers() if host.answers else None
        asked |= answers is not None
        if answers is False:
            dead[rail.nic.address] = device
        meant = (port.rate_gbps or 0) >= host.wanted.get("expect.port_gbps", float("inf"))
        if answers is not None and not meant and (link := fabric.link()):
            if link.lacks_lanes:
                narrow[rail.nic.address] = (
                    f"{device} has {link.width:g} of the {link.best_width:g} lanes that both ends enable"
                )
            elif link.speed < link.best_speed:
                warnings.append(f"{device} has lanes of {link.speed:g} Gb/s, and both ends enable {link.best_speed:g}.")
        warnings += _errors(host, device, port.number)
    silent = f"No subnet manager answers on {', '.join(dead.values())}, though the ports are active."
    # A guest may be denied the question.
    if dead and not host.survey.system.guest:
        fix = "Start the subnet manager again, on the switch or as opensm. Until then, a link that drops stays down."
        return failed(ID, silent, cause="no_subnet_manager", fix=fix, devices=tuple(dead))
    if narrow:
        return failed(ID, f"{'; '.join(narrow.values())}.", cause="rdma_port_slow", fix=_RESEAT, devices=tuple(narrow))
    warning = " ".join([silent] * bool(dead) + warnings) or None
    if not asked and not warning:
        return skipped(ID, "The fabric could not be asked: that takes infiniband-diags, ib_umad and root.")
    summary = (
        "The subnet manager answers, and no link lacks a lane."
        if asked and not dead
        else "The ports' counters were read."
    )
    return passed(ID, summary, warning=warning)


def _errors(host: Host, device: str, port: int) -> list[str]:
    """They count from the last reset, so they only warn."""
    counted = counters.read(host.tree, host.runner, device, port, None)
    errors = [f"{name} {counted[name]}" for name in counters.CABLE if counted.get(name)]
    return [f"{device} has counted {', '.join(errors)}. If that rises, suspect its cable."] if errors else []
