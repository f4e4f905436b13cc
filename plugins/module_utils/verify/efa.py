"""Checks an instance's EFAs. Their ports are always active, so only their counters tell of their health."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ..hardware import ec2
from ..hardware.rdma import DEVICES
from ..model.rail_kinds import EFA, efas_among
from ..rails.topology import Rail
from ..results.checks import Check, failed, skipped
from ..survey import versions
from .gpu_memory import why_no_rdma
from .host import Host
from .readings import HOUR
from .signs import Sign, verdict

ID = "efa"
# Once a command of the driver's has timed out, the driver refuses all later ones until it is loaded again.
_TIMEOUTS = "no_completion_cmds"
# A peer that dies, or a job that is killed, raises each of these too. So they warn, and never fail this host.
_TRAFFIC = {
    "rx_drops": "dropped packets that it received",
    "rdma_read_wr_err": "failed RDMA reads",
    "rdma_write_wr_err": "failed RDMA writes",
    "retrans_timeout_events": "timed out and changed its path",
    "unresponsive_remote_events": "met a peer that did not answer",
    "impaired_remote_conn_events": "slowed an impaired connection",
}
_FIXES = {
    "efa_not_answering": "Reboot the instance. If that recurs, stop it and start it, which moves it to another server."
}
_GET_PLUGIN = (
    "Run site.yml with efa_enabled=true, since AWS's installer brings it. If the installer has run and left none, "
    "install aws-ofi-nccl in /opt/aws-ofi-nccl. If your jobs bring a plugin of their own, set efa_enabled=false."
)


def check(host: Host) -> Check:
    survey = host.survey
    count = len(efas_among(survey.nics))
    few = ec2.too_few_efas(survey.system.instance_type, count, host.wanted.get("expect.rails"), host.named_rails)
    warnings = [few if survey.pci_readable else None]
    rails = [rail for rail in host.rails if rail.kind is EFA]
    if not rails:
        return replace(skipped(ID, "No rail is an EFA."), warning=warnings[0])
    signs = [sign for rail in rails for sign in _signs(host, rail)]
    subject = "The one EFA shows" if len(rails) == 1 else f"The {len(rails)} EFAs show"
    result = verdict(ID, signs, _FIXES, f"{subject} no fault.")
    if not any(_counter(host, rail, _TIMEOUTS) is not None for rail in rails):
        result = replace(result, status="skip", summary="No EFA shows its counters.")
    if (missing := _without_plugin(host)) and result.status != "fail" and _gets_plugin(host):
        result = replace(failed(ID, missing, cause="nccl_without_efa", fix=_GET_PLUGIN), warning=result.warning)
    elif missing:
        warnings.append(f"{missing} {_GET_PLUGIN}")
    warnings.append(result.warning)
    return replace(result, warning=" ".join(filter(None, warnings)) or None)


def _counter(host: Host, rail: Rail, name: str) -> int | None:
    """Recent kernels show some for the device, and the others for its port."""
    paths = (f"{DEVICES}/{rail.device}/{place}hw_counters/{name}" for place in ("", "ports/1/"))
    return next((value for path in paths if (value := host.tree.number(path)) is not None), None)


def _signs(host: Host, rail: Rail) -> Iterator[Sign]:
    address = rail.nic.address
    if not rail.device:
        # Where there is GPUDirect, the check rdma_path fails for it.
        if why_no_rdma(host):
            yield Sign(address, f"The EFA {address} has no RDMA device, so jobs use TCP. {EFA.without_device}")
        return
    part = f"EFA {rail.device} ({address})"
    if _counter(host, rail, _TIMEOUTS):
        yield Sign(
            address, f"{part} did not answer a command of its driver, so no new job can use it.", "efa_not_answering"
        )
        return
    rises = []
    for name, meaning in _TRAFFIC.items():
        if (value := _counter(host, rail, name)) is not None:
            counter = host.readings.note(f"{ID} {address} {name}", value)
            if counter.noticed_within(HOUR):
                rises.append(f"{meaning} ({name} rose by {counter.lately()[0]:.0f})")
    if rises:
        yield Sign(address, f"In the last hour, {part} {' and '.join(rises)}.")


def _without_plugin(host: Host) -> str | None:
    """A host without NCCL of its own runs jobs in containers, which bring the plugin."""
    software = host.survey.software
    if not host.survey.live or software.efa.nccl_plugin or not any(map(software.has, versions.NCCL)):
        return None
    return (
        "NCCL is installed, but aws-ofi-nccl is in none of its usual places. Without that plugin NCCL silently uses "
        "TCP."
    )


def _gets_plugin(host: Host) -> bool:
    """Whether the variables ask for NCCL, and leave its plugin to us. Another NCCL's plugin may be anywhere."""
    return host.wanted.holds("efa") and (host.wanted.holds("nccl_library") or host.wanted.holds("nccl_tests"))
