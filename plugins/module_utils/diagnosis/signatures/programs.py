"""Faults in starting and running a CUDA program."""

from __future__ import annotations

from ..signature import Signature, When
from .wording import xid

SIGNATURES = (
    Signature(
        "cuda_too_new_for_driver",
        "The CUDA toolkit is newer than the driver allows",
        "Lower cuda_version to the one that nvidia-smi shows, or install a newer driver. "
        "For a container, use an image with an older CUDA.",
        certain=(
            "PTX was compiled with an unsupported toolchain",
            "{CUDA_ERROR_UNSUPPORTED_PTX_VERSION|cudaErrorUnsupportedPtxVersion}",
            "The NVIDIA driver on your system is too old",
            "unsatisfied condition: cuda{| }>=",
            "update your driver to a newer version, or use an earlier cuda container",
        ),
        likely=(
            "CUDA driver version is insufficient for CUDA runtime version",
            "cudaErrorInsufficientDriver",
            "was detected and compatibility mode is UNAVAILABLE",
            "requirement error: unsatisfied condition: {brand|driver}",
        ),
        confirm="CUDA says the same when there is no driver at all.",
    ),
    Signature(
        "cuda_lacks_gpu_architecture",
        "The CUDA toolkit or program does not cover this GPU",
        "Use CUDA 12.9 or earlier for Maxwell, Pascal and Volta, and 12.8 or later for Blackwell: leave "
        "cuda_version unset.",
        certain=(
            "Unsupported gpu architecture",
            "no kernel image is available for execution on the device",
            "CUDA_ERROR_NO_BINARY_FOR_GPU",
            # NVSHMEM's debug log lists the errors' numbers.
            When("cudaErrorNoKernelImageForDevice", unless=("cudaErrorInvalidSymbol 13",)),
        ),
    ),
    Signature(
        "driver_library_missing",
        "The driver's libraries are missing",
        "Install the driver's compute libraries, as the cuda role does. A container needs NVIDIA's container runtime.",
        certain=(
            "error while loading shared libraries: {libcuda|libnvidia-ml}.so*",
            "load library failed: libnvidia-ml.so*",
            "CUDA Driver library not found",
            "Failed to load CUDA library dynamically",
            "NVIDIA-SMI couldn't find libnvidia-ml.so",
            "cannot find -lcuda",
        ),
        explains=("dpdk_gpu_not_recognised", "shared_library_missing"),
    ),
    Signature(
        "shared_library_missing",
        "A program cannot find one of its libraries",
        "Run ldconfig. If the library is gone, run site.yml to install it again.",
        certain=("error while loading shared libraries",),
    ),
    Signature(
        "gpu_program_fault",
        "A program made a bad access on the GPU",
        "Run the program that the Xid names under compute-sanitizer. The GPU needs no reset.",
        likely=(xid(13, 31, 43, 137),),
        confirm="Suspect the card or the driver only if different programs fault, and always on the same GPU.",
    ),
)
