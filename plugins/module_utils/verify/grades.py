"""What each fault does to a job. Any fault fails a host, but only one that breaks jobs now drains it."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from ..results.acceptance import HOST_TESTS
from ..results.checks import Grade

# These say that a check could not look, and so nothing about the host.
BLIND = ("check_crashed", "evidence_unreadable")
_BY_CAUSE: dict[str, Grade] = {
    "kernel_args_lost": "next_boot",
    "module_missing_for_next_kernel": "next_boot",
    "peer_mapping_lost": "next_boot",
    # The host works, but is not what the variables name.
    "bad_value": "notice",
    "cuda_toolkit_missing": "notice",
    "driver_not_as_planned": "notice",
    "kernel_args_not_applied": "notice",
    "nccl_without_efa": "notice",
    "nccl_wrong_build": "notice",
    "nic_firmware_not_as_planned": "notice",
    "peer_mapping_not_as_planned": "notice",
    "version_drift": "notice",
    # Jobs whose CPUs post the work run as before.
    "doorbell_not_mappable": "notice",
    "gpu_queue_refused": "notice",
    # It has happened, but nothing shows yet that it goes on.
    "bit_error_rate_high": "notice",
    "gpu_throttled_briefly": "notice",
    "link_dropped": "notice",
    # A test of ours could not start.
    "dpdk_probe_not_built": "notice",
    "unknown_interface": "notice",
    "vendor_test_missing": "notice",
    # The host is not accepted, but no job on it gets wrong data.
    "dcgm_failed": "notice",
    "gpu_slowed_under_load": "notice",
    "host_link_slow": "notice",
    "imex_channel_missing": "notice",
    "imex_sharing_failed": "notice",
    "nvlink_slow": "notice",
    "pcie_replays": "notice",
    **dict.fromkeys(BLIND, "notice"),
}
_OF_HARDWARE = (
    *("pci_bus", "lost_parts", "gpu_health", "driver_answers", "memory_errors", "nvlink", "throttling", "pcie_links"),
    *HOST_TESTS,
)
# These checks foresee a cause. Once it has struck, `driver_bound` fails with it.
_FORESEEN = {("next_kernel", "module_signature_rejected"), ("nouveau", "gpu_bound_to_other_driver")}


# The immediate actions of NVIDIA's Xid catalogue that leave the GPU in service.
_XIDS_TO_IGNORE = {14, 37, 38, 43, 44, 63, 66, 67, 92, 93, 106, 107, 108, 121, 137, 141, 152, 153, 157, 160, 161}
_XIDS_THAT_END_A_PROGRAM = {
    *(8, 11, 13, 25, 31, 32, 39, 40, 41, 60, 68, 69, 70, 71, 72, 75, 76, 77, 80, 82, 83, 84, 85, 86, 88, 89, 94, 139),
    *range(96, 106),
    *range(126, 136),
    # The clean-up after a program that was killed, or after another Xid, which is judged by itself.
    45,
}
# NVLink 5 says in each line whether the error is fatal.
_XIDS_OF_NVLINK_5 = range(144, 151)
# The driver logs this one whenever its advice for a GPU changes.
XID_RECOVERY_ACTION = 154


def grade_of_xid(number: int, text: str) -> Grade:
    """`text` is the rest of its line. A number that the catalogue lacks is taken to break jobs now."""
    if number in _XIDS_OF_NVLINK_5:
        harmless = bool(re.search(r"\bNon-?fatal\b", text, re.IGNORECASE))
    elif number == XID_RECOVERY_ACTION:
        harmless = bool(re.search(r"\bto 0x0+ \(None\)", text))
    else:
        harmless = number in _XIDS_TO_IGNORE or number in _XIDS_THAT_END_A_PROGRAM
    return "notice" if harmless else "now"


def ends_a_program(xid: int) -> bool:
    return xid in _XIDS_THAT_END_A_PROGRAM


def grade_of(check: str, cause: str | None) -> Grade:
    """A cause that is not listed here is taken to break jobs now."""
    return "next_boot" if (check, cause) in _FORESEEN else _BY_CAUSE.get(cause or "", "now")


def needs_the_vendor(check: Mapping[str, Any]) -> bool:
    """Whether a failure may be the hardware's, whose evidence a reset or a power cycle would erase."""
    return check["status"] == "fail" and check["id"] in _OF_HARDWARE and check["cause"] not in BLIND


def breaks_jobs(check: Mapping[str, Any]) -> bool:
    return check["status"] == "fail" and (check.get("grade") or grade_of(check["id"], check["cause"])) == "now"
