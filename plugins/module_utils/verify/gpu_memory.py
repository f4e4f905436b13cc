"""Checks of the ways into GPU memory: nvidia-peermem and DMA-BUF for the NIC, and gdrdrv for the CPU."""

from __future__ import annotations

import os
import stat
from dataclasses import replace

from ..base import version_order as versions
from ..loopback import causes, child
from ..rails import peer_memory, providers, topology
from ..rails.pcie import data_direct
from ..results.checks import Check, failed, passed, skipped, untried
from ..vendor_tests import gdrcopy
from .host import Host, addresses, explained, known_fault

_WHY_NO_PEERMEM = ("peermem_stub", "peermem_symbol_mismatch", "peer_memory_api_missing")
FIRST_DMABUF_KERNEL = "5.12"
_NODE = "/dev/gdrdrv"


def peermem_loaded(host: Host) -> bool:
    """Whether the module that pins GPU memory for this kind of rail is at work."""
    return peer_memory.is_ready(host.survey, [rail.nic for rail in host.rails])


def why_no_dmabuf(host: Host) -> str | None:
    """The open modules drive only Turing and newer, and came with CUDA 11.7, which covers DMA-BUF's other needs."""
    if host.driver_flavor != "open":
        return "the open NVIDIA modules are not loaded"
    if versions.compare(host.survey.boot.running_kernel or "0", FIRST_DMABUF_KERNEL) < 0:
        return "the kernel is older than 5.12"
    return _old_rdma_core(host)


def _old_rdma_core(host: Host) -> str | None:
    return providers.why_too_old(host.survey, (rail.nic for rail in host.rails), host.survey.software.rdma_core)


def peermem(host: Host) -> Check:
    modules, loaded = host.survey.modules, peermem_loaded(host)
    if not host.kind.nvidia_peermem:
        return skipped("peermem", f"An {host.kind} does not use nvidia-peermem.")
    if not host.tree.exists("/proc/modules") and host.nics:
        return host.unreadable("peermem", "the list of loaded modules")
    if not loaded and (reason := _why_peermem_is_not_needed(host)):
        return skipped("peermem", reason)
    if "nv_peer_mem" not in modules.loaded and (fault := _misbuilt_peermem(host)):
        # The one that is loaded serves jobs until the next boot.
        return replace(fault, grade="next_boot") if loaded else fault
    if loaded:
        return passed("peermem", "The peer-memory module is loaded.")
    fix = "Run site.yml, which loads it at every boot. `modprobe nvidia-peermem` loads it until the next boot."
    failure = failed("peermem", "nvidia-peermem is not loaded.", cause="peermem_not_loaded", fix=fix)
    return explained(failure, host.kernel_log, _WHY_NO_PEERMEM)


def _misbuilt_peermem(host: Host) -> Check | None:
    modules, kernel = host.survey.modules, host.survey.boot.next_kernel
    if modules.peermem_is_stub:
        summary = f"nvidia-peermem for {kernel} is a stub, which can never load."
        evidence = f"{modules.on_disk['nvidia_peermem'].path} needs no ib_* module"
        return known_fault("peermem", summary, "peermem_stub", evidence=evidence)
    if modules.peermem_misfit:
        summary = f"nvidia-peermem for {kernel} was not built against that kernel's OFED."
        return known_fault(
            "peermem", summary, "peermem_symbol_mismatch", evidence=modules.on_disk["nvidia_peermem"].path
        )
    return None


def _why_peermem_is_not_needed(host: Host) -> str | None:
    planned, modules = host.wanted.get("rdma_path"), host.survey.modules
    if reason := why_no_rdma(host):
        return reason
    if _old_rdma_core(host) and host.driver_flavor == "open":
        return "These rails reach GPU memory by DMA-BUF."
    if host.wanted.insists("rdma_core"):
        return None if planned == "peermem" else "The plan does not use nvidia-peermem."
    # Every driver build leaves a stub where there is no OFED. Beside an OFED, one means the wrong order of install.
    misbuilt = modules.peermem_is_stub and modules.peer_memory_api and planned != "dmabuf"
    if why_no_dmabuf(host) or misbuilt or host.survey.software.peermem_at_boot:
        return None
    return "This host uses DMA-BUF, so it needs no nvidia-peermem."


def why_no_rdma(host: Host) -> str | None:
    if not host.nics:
        return "There is no RDMA NIC, so nothing can reach GPU memory from the network."
    if not host.wanted.get("rdma_possible", True):
        return str(host.wanted.get("rdma_reason"))
    return peer_memory.ruled_out(host.survey, host.nics)


def rdma_path(host: Host) -> Check:
    if (absent := topology.absent(host.survey, host.named_rails)) and (host.survey.live or host.survey.rdma):
        summary = f"gpudirect_rdma_devices names {', '.join(absent)}, which this host lacks."
        present = ", ".join(each.name for each in host.survey.rdma)
        fix = f"Correct it, or bring the NIC back. The host has {present or 'no RDMA device'}."
        return failed("rdma_path", summary, cause="no_rdma_device", fix=fix)
    if reason := why_no_rdma(host):
        return skipped("rdma_path", reason)
    if not (host.survey.live or (host.tree.exists("/proc/modules") and host.tree.exists("/sys/class"))):
        return host.unreadable("rdma_path", "the loaded modules and RDMA devices")
    if closed := [port for port in host.lost_rails if port.fault == "no_device"]:
        nics = tuple(dict.fromkeys(port.nic.address for port in closed))
        return failed(
            "rdma_path",
            f"No RDMA device that a program can open is on the NIC {', '.join(nics)}.",
            cause="no_rdma_device",
            fix=host.kind.without_device,
            evidence="\n".join(f"{nic.address}: {nic.driver or 'no driver'}" for nic in host.nics),
            devices=nics,
        )
    if failure := _lost_data_direct(host):
        return failure
    module = host.kind.peer_module
    obstacles = {"peermem": None if peermem_loaded(host) else f"{module} is not loaded", "dmabuf": why_no_dmabuf(host)}
    evidence = "\n".join(f"{path}: {obstacle or 'ready'}" for path, obstacle in obstacles.items())
    ready = [path for path, obstacle in obstacles.items() if not obstacle]
    planned = host.wanted.get("rdma_path")
    if host.wanted.insists("rdma_core") and obstacles.get(planned):
        return _without_path(host, f"The plan reaches GPU memory by {planned}, but {obstacles[planned]}.", evidence)
    if not ready:
        return _without_path(host, f"The NIC has no way into GPU memory: neither {module} nor DMA-BUF.", evidence)
    summary = f"Everything is in place for {' and '.join(ready)}."
    warning = peer_memory.missing_for_efas(host.survey, [rail.nic for rail in host.rails])
    return _missing_library(host) or passed("rdma_path", summary, evidence=evidence, warning=warning)


def _without_path(host: Host, summary: str, evidence: str) -> Check:
    if (old := _old_rdma_core(host)) and old == why_no_dmabuf(host):
        summary = providers.refusal(old)
        return failed("rdma_path", summary, cause="rdma_core_too_old", fix=providers.FIX, evidence=evidence)
    if host.kind.without_path and host.driver_flavor == "proprietary":
        fix = host.kind.without_path
        return failed("rdma_path", summary, cause="efa_needs_open_driver", fix=fix, evidence=evidence)
    return known_fault("rdma_path", summary, "gpu_memory_not_registrable", evidence=evidence)


def _lost_data_direct(host: Host) -> Check | None:
    """NCCL would send through the CPU on that rail, and the slowest rail sets a job's pace."""
    ends = [(rail.nic, data_direct(host.survey, rail.nic)) for rail in host.rails]
    models = {nic.model for nic, dma in ends if dma}
    lacking = [nic for nic, dma in ends if nic.model in models and not dma]
    # One that has fallen off the bus no longer tells whose it is, and the check pci_bus reports it.
    if not lacking or any(each.off_bus for each in host.survey.data_direct):
        return None
    names = ", ".join(f"{' '.join(nic.rdma_devices)} ({nic.address})" for nic in lacking)
    summary = f"The other rails have a Data Direct function, and the bus shows none for {names}."
    fix = "Power the host off and on. If it is still missing, compare that card's firmware settings with the others'."
    return failed("rdma_path", summary, cause="nic_missing", fix=fix, devices=addresses(lacking))


def _missing_library(host: Host) -> Check | None:
    """Running jobs keep a library that was deleted, and the proof is skipped beside them. The next job would fail."""
    failure = child.load_libraries(host.kind) if host.survey.live else None
    if failure is None:
        return None
    summary = f"{failure.library} cannot be loaded: {failure.detail}."
    cause, fix = causes.explain_library(failure)
    return failed("rdma_path", summary, cause=cause, fix=fix)


def why_no_gdrcopy(host: Host) -> str | None:
    if host.wanted.turned_off("gdrcopy"):
        return "A vGPU cannot map its memory for GDRCopy." if host.wanted.vgpu else "GDRCopy is turned off in the plan."
    modules = host.survey.modules
    known = {*modules.loaded, *modules.on_disk, *(module.name for module in modules.dkms)}
    if host.wanted.requires("gdrcopy") or "gdrdrv" in known or host.has_program(gdrcopy.PROGRAM):
        return None
    return "GDRCopy is not installed."


def gdrdrv(host: Host) -> Check:
    if reason := why_no_gdrcopy(host):
        return skipped("gdrdrv", reason)
    if not host.tree.exists("/proc/modules"):
        return host.unreadable("gdrdrv", "the list of loaded modules")
    if "gdrdrv" not in host.survey.modules.loaded:
        own_lines = "\n".join([line for line in (host.kernel_log or "").splitlines() if "gdrdrv" in line][-10:])
        failure = known_fault("gdrdrv", "gdrdrv is not loaded.", "gdrdrv_not_loaded", evidence=own_lines)
        return explained(failure, own_lines, ("gpl_module_on_proprietary_driver", "module_built_for_other_driver"))
    if not host.survey.live:
        return untried("gdrdrv", f"gdrdrv is loaded, but a captured tree does not show {_NODE}.")
    if fault := _node_fault(host):
        return known_fault("gdrdrv", f"gdrdrv is loaded, but {_NODE} {fault}.", "gdrdrv_not_loaded")
    closed = host.tree.locate(_NODE).stat().st_mode & 0o006 != 0o006
    warning = f"Not every user may open {_NODE}." if closed else None
    return passed("gdrdrv", f"gdrdrv is loaded, and {_NODE} leads to it.", warning=warning)


def _node_fault(host: Host) -> str | None:
    if not host.tree.exists(_NODE):
        return "is missing"
    node = host.tree.locate(_NODE).stat()
    # The major number is handed out anew at each load, so a node can outlive its meaning.
    registered = [line.split() for line in host.tree.lines("/proc/devices")]
    if not stat.S_ISCHR(node.st_mode) or [str(os.major(node.st_rdev)), "gdrdrv"] not in registered:
        return "is not its character device"
    return None
