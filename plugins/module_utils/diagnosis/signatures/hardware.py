"""Faults of a GPU's memory and links, which the kernel's log reports."""

from __future__ import annotations

from ..signature import Signature

SIGNATURES = (
    Signature(
        "gpu_fell_off_bus",
        "A GPU fell off the PCIe bus",
        "Drain the host and power-cycle it. If it recurs, check the card's power, cooling and seating.",
        certain=(
            "{fallen|fell} off {|of }the bus",
            "Xid{ (*):|:|} 79",
            "GPU is lost",
            "GPU_IS_LOST",
            "GPU lost from the bus",
            "XidCriticalError: Xid=79",
        ),
        likely=(
            "Unable to determine the device handle for GPU{*|* *}: Unknown Error",
            "nvidia *: {Unable to|can't} change power state from * to D0...inaccessible",
            "controller{| [*]}: NVIDIA Corporation ...(rev ff)",
        ),
        confirm="Look for Xid 79 in dmesg, or for `rev ff` in lspci.",
        explains=("gpu_init_failed", "gpu_firmware_hung"),
    ),
    Signature(
        "gpu_memory_error",
        "The GPU's memory has an uncorrectable error",
        "Drain the host and reset the GPU. "
        "If `nvidia-smi -q -d ROW_REMAPPER` shows a failure, or it recurs, replace it.",
        certain=("Xid (*): {48|64|95|140}", "uncorrectable ECC error encountered", "CUDA_ERROR_ECC_UNCORRECTABLE"),
    ),
    Signature(
        "nvlink_error",
        "An NVLink failed",
        "Drain the host and reset its GPUs. If it recurs, have the board or the bridge checked.",
        certain=("Xid (*): 74", "uncorrectable NVLink error detected", "SXid (*): *, Fatal"),
    ),
)
