"""Checks the services that NVSwitch and multi-node NVLink systems need before CUDA can start."""

from __future__ import annotations

import re

from .. import nvidia_smi
from ..checks import Check, failed, passed, skipped
from .host import NEEDS_LIVE_HOST, Host, known_fault

_ID = "fabric_manager"
_MANAGER, _IMEX = "nvidia-fabricmanager", "nvidia-imex"
# Each service's program.
_PROGRAMS = {_MANAGER: "nv-fabricmanager", _IMEX: "nvidia-imex"}
# From branch 620 a service has a version of its own, and this library of it has the driver's.
_LIBRARIES = {_MANAGER: "libnvidia-fmdrv1", _IMEX: "libnvidia-imex1"}
_PROCESS_NAME_LENGTH = 15


def fabric_manager(host: Host) -> Check:
    kind = host.wanted.get("cuda.fabric.kind", "nvswitch" if host.survey.nvswitches else None)
    if kind is None:
        return skipped(_ID, "There is no NVSwitch for this host to manage.")
    service = _IMEX if kind == "imex" else _MANAGER
    if not host.answers:
        return skipped(_ID, NEEDS_LIVE_HOST)
    # A wrong version comes first, since it is why the service is not running.
    version = _version(host, service)
    if version and host.driver_version and version != host.driver_version:
        summary = f"The driver is {host.driver_version}, but {service} is {version}."
        return known_fault(_ID, summary, "fabric_manager_version_mismatch")
    running = _runs(host, service)
    # A capture holds no processes, and neither nvlsm nor a driver container's service has a unit.
    if not host.survey.live and (kind == "nvlink5" if running else not version):
        return skipped(_ID, NEEDS_LIVE_HOST)
    if service == _MANAGER and not running:
        return known_fault(_ID, "Fabric Manager is not running.", "fabric_manager_not_running")
    if kind == "nvlink5" and "nvlsm" not in host.processes:
        fix = "Install nvlsm, load ib_umad, and restart nvidia-fabricmanager.service, which starts it."
        return failed(_ID, "nvlsm, which routes NVLink 5, is not running.", cause="nvlsm_not_running", fix=fix)
    if not running and host.wanted.get("cuda.fabric.imex_nodes"):
        fix = "Start nvidia-imex.service. Its journal says why it stopped."
        return failed(_ID, "IMEX is not running.", cause="imex_not_running", fix=fix)
    if not running:
        return skipped(_ID, "IMEX is not running, and cuda_imex_nodes does not ask for it. A scheduler may start it.")
    return _registration(host, service)


def _version(host: Host, service: str) -> str | None:
    packages = host.survey.software.packages
    if f"{service}-direct" in packages:
        return packages.get(_LIBRARIES[service], "").partition("-")[0] or None
    printed = re.search(r"version is\s*:\s*(\d+(?:\.\d+)+)", host.runner.run([_PROGRAMS[service], "--version"]).output)
    packaged = (packages[name].partition("-")[0] for name in packages if re.fullmatch(rf"{service}(-\d+)?", name))
    return printed[1] if printed else next(packaged, None)


def _runs(host: Host, service: str) -> bool:
    """A driver container runs these with no unit."""
    if _PROGRAMS[service][:_PROCESS_NAME_LENGTH] in host.processes:
        return True
    return host.runner.run(["systemctl", "is-active", service]).stdout.strip() == "active"


def _registration(host: Host, service: str) -> Check:
    # Hopper and newer tell whether they joined the fabric. Older GPUs say N/A, and older drivers lack the field.
    rows = nvidia_smi.query(host.runner, "fabric.state", "fabric.status").rows
    told = {gpu: row for gpu, row in rows.items() if not re.search("N/A|Not Supported", row[0])}
    evidence = "\n".join(f"{gpu}: {', '.join(row)}" for gpu, row in told.items())
    if outside := tuple(gpu for gpu, row in told.items() if row != ["Completed", "Success"]):
        summary = f"{', '.join(outside)} has not joined the NVLink fabric."
        fix = "Read /var/log/fabricmanager.log. Stop Fabric Manager, reset the GPUs, and start it again."
        return failed(_ID, summary, cause="nvlink_fabric_not_ready", fix=fix, evidence=evidence, devices=outside)
    return passed(_ID, f"{service} is running.", evidence=evidence)
