"""What a failure of the proof means, and what to do about it."""

from __future__ import annotations

import errno
from typing import cast

from ..model.rail_kinds import LIBEFA, RailKind
from . import cuda, srd, verbs
from .marks import DATA_DIRECT
from .native import LOAD, Failure
from .proof import COMPARE, GPU, HOST, Attempt
from .worker import CRASHED, HUNG

# The kernel's own number for an operation that is not supported, with which the GPU's driver refuses a DMA-BUF.
_ENOTSUPP = 524
_REMOTE_ACCESS, _RETRIES_EXCEEDED, _RESPONSE_TIMEOUT = 10, 12, 20
# An EFA's `vendor_err` for a target that has no address handle for the sender.
_UNKNOWN_PEER = 14
_SRD_SET_UP = ("efadv_query_device", "ibv_create_ah")
_FIXES = {
    "cuda_failed": "Start with any failed driver check. Then look for NVRM lines in dmesg.",
    "dmabuf_refused": "The GPU's driver sees no peer-to-peer path to this NIC. Put both under one PCIe switch.",
    "nic_loopback_failed": "The NIC fails with host memory too, so GPUDirect is not the cause. Look for its lines in "
    "dmesg, and check its firmware.",
    "peer_dma_blocked": "The NIC reaches host memory, but not the GPU's. The usual causes are ACS on a switch between "
    "them, an IOMMU that translates, or a CPU that does not pass peer traffic; in a guest, enable ATS on the NIC.",
    "rdma_key_rejected": "The NIC refused a key that it had just given out. Update its firmware and rdma-core, and "
    "report it with the archive that capture.yml makes if the fault persists.",
    "rdma_loopback_crashed": "Reinstall libibverbs, its providers and libcuda, to match their kernel modules.",
    "rdma_loopback_hung": "Look in dmesg for a hung task, an Xid or the NIC's errors. ACS can hang it too.",
    "rdma_no_answer": "The port gets no answer to packets that it sends to itself. Check its LID or GID, its route "
    "and its partition key.",
    "roce_wrong_gid": "Give the port's interface an IP address, and check that a route to that address exists.",
    "rdma_wrong_bytes": "Run no job on this host: it corrupts data without reporting an error. Check ACS, the IOMMU's "
    "mode and the firmware's peer-to-peer settings.",
}
_DATA_DIRECT_FIX = (
    "Data Direct does not reach the GPU, and NCCL takes that path. Run `rdma_topo check`, which comes with rdma-core: "
    "the path needs NVIDIA's own ACS values. Do not clear ACS."
)
NEW_HARDWARE = "If the fault persists, stop and start the instance, which moves it to other hardware, and tell AWS."
# An EFA has no cable, address or firmware that the user could look after, and the PCIe switches are the hypervisor's.
EFA_FIXES = {
    "dmabuf_refused": "The GPU's driver sees no peer-to-peer path to this EFA. Update that driver, and load "
    "efa_nv_peermem, which does without DMA-BUF.",
    "gpu_memory_not_registrable": "An EFA reaches GPU memory through efa_nv_peermem, which must be built for the "
    "running GPU driver, or through DMA-BUF, which needs the open NVIDIA modules, Linux 5.12 and rdma-core 38. "
    "nvidia-peermem does not serve it.",
    "nic_loopback_failed": "The EFA itself fails, so GPUDirect is not the cause. Look for efa lines in dmesg. "
    + NEW_HARDWARE,
    "peer_dma_blocked": f"The EFA reaches host memory, but not the GPU's. Look for an Xid in dmesg. {NEW_HARDWARE}",
    "rdma_key_rejected": "The EFA refused a key that it had just given out. Update its driver and rdma-core with AWS's "
    f"installer. {NEW_HARDWARE}",
    "rdma_no_answer": "The EFA gets no answer to packets that it sends to itself. Its security group must allow all "
    f"traffic from and to that same group, inbound and outbound. {NEW_HARDWARE}",
    "rdma_wrong_bytes": "Run no job on this instance: it corrupts data without reporting an error. Stop and start it, "
    "which moves it to other hardware, and tell AWS.",
}


def not_offered(attempt: Attempt) -> bool:
    """Whether the GPU or the NIC simply lacks DMA-BUF, or its Data Direct form."""
    failure, lacking = attempt.failure, (errno.EOPNOTSUPP, errno.EPROTONOSUPPORT)
    if not failure or attempt.memory not in ("dmabuf", DATA_DIRECT):
        return False
    return failure.cuda == cuda.NOT_SUPPORTED or failure.errno in lacking


def occupied(attempt: Attempt) -> str | None:
    """Why a job kept the attempt from the GPU."""
    failure = attempt.failure
    if failure and failure.cuda in (cuda.OUT_OF_MEMORY, cuda.DEVICE_UNAVAILABLE):
        return f"A job holds the GPU or its memory ({failure.detail})."
    return None


def impossible(attempt: Attempt) -> str | None:
    """Why this hardware cannot give the proof."""
    failure = attempt.failure
    if failure and (failure.step, failure.errno) == ("ibv_create_qp", errno.EOPNOTSUPP):
        return "The NIC offers no reliable connections."
    return failure.detail if failure and failure.step in (cuda.INTEGRATED, srd.NO_RDMA) else None


def explain(attempt: Attempt, kind: RailKind | None) -> tuple[str, str | None]:
    """Return the cause of an attempt that failed, and its fix unless the signature table has that."""
    failure = cast(Failure, attempt.failure)
    if failure.step == LOAD:
        return explain_library(failure)
    cause = _cause(attempt.memory, failure)
    unaddressed = cause == "roce_wrong_gid" or failure.vendor_err == _UNKNOWN_PEER or failure.step in _SRD_SET_UP
    if kind and not kind.connected and unaddressed:
        cause = "nic_loopback_failed"
    if kind and kind.hosted:
        return cause, (_FIXES | EFA_FIXES).get(cause)
    if attempt.memory == DATA_DIRECT and cause in ("dmabuf_refused", "gpu_memory_not_registrable", "peer_dma_blocked"):
        return cause, _DATA_DIRECT_FIX
    return cause, _FIXES.get(cause)


def explain_library(failure: Failure) -> tuple[str, str]:
    """Return the cause and the fix of a library that cannot be loaded."""
    if failure.library == verbs.LIBRARY:
        return "rdma_library_missing", (
            "No RDMA program can start without it. Reinstall the package libibverbs1, which Enterprise Linux calls "
            "libibverbs. If the host never had that package, run site.yml."
        )
    if failure.library == LIBEFA:
        return "rdma_library_missing", (
            "No program can use an EFA without it. Reinstall the package ibverbs-providers, which Enterprise Linux "
            "calls libibverbs, or run AWS's EFA installer again."
        )
    return "driver_library_missing", (
        "No CUDA program can start without it. Reinstall the driver's package that holds it. If the host has no such "
        "package, run site.yml."
    )


def _cause(memory: str, failure: Failure) -> str:
    control = memory == HOST
    by_step = {
        HUNG: "rdma_loopback_hung",
        CRASHED: "rdma_loopback_crashed",
        COMPARE: "rdma_wrong_bytes",
        "ibv_get_device_list": "no_rdma_device",
        "ibv_open_device": "no_rdma_device",
        "ibv_query_gid": "roce_wrong_gid",
    }
    if failure.step in by_step:
        return by_step[failure.step]
    if failure.step == "ibv_modify_qp" and failure.errno in (errno.ENODATA, errno.EINVAL, errno.ENETUNREACH):
        return "roce_wrong_gid"
    if failure.status is not None:
        unanswered = dict.fromkeys((_RETRIES_EXCEEDED, _RESPONSE_TIMEOUT), "rdma_no_answer")
        known = {_REMOTE_ACCESS: "rdma_key_rejected", **unanswered}
        return known.get(failure.status, "nic_loopback_failed" if control else "peer_dma_blocked")
    if failure.errno in (errno.ENOMEM, errno.EPERM) and control:
        return "memlock_limit"
    if failure.errno == _ENOTSUPP:
        return "dmabuf_refused"
    if memory == GPU or (failure.cuda and failure.step != "cuMemGetHandleForAddressRange"):
        return "cuda_failed"
    return "nic_loopback_failed" if control else "gpu_memory_not_registrable"
