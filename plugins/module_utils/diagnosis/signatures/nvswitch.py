"""Faults of the services that join GPUs through NVSwitches."""

from __future__ import annotations

from ..signature import Signature, When
from .wording import cuda_error

# With no NVSwitch the service has nothing to do, and says so as it fails.
_NO_NVSWITCH = ("NV_WARN_NOTHING_TO_DO",)

SIGNATURES = (
    Signature(
        "fabric_manager_version_mismatch",
        "Fabric Manager and the driver differ",
        "Install Fabric Manager at exactly the driver's full version, and hold the two together, as site.yml does.",
        certain=("driver interface version * {don't|doesn't|does not|do not} match",),
        likely=("Please update with {|the }matching NVIDIA driver package",),
        confirm="Compare `nv-fabricmanager --version` with /sys/module/nvidia/version.",
        explains=("fabric_manager_not_running",),
    ),
    Signature(
        "fabric_manager_not_running",
        "Fabric Manager has not set up the NVSwitches",
        "Install Fabric Manager at the driver's version, and start nvidia-fabricmanager.service.",
        certain=(
            "system not yet initialized",
            "cudaErrorSystemNotReady",
            "CUDA_ERROR_SYSTEM_NOT_READY",
            "{cuInit(0)|cudaGetDeviceCount|cudaGetDeviceProperties} returned 802",
        ),
        likely=(
            When("Failed to start {|* - }NVIDIA fabric manager", unless=_NO_NVSWITCH),
            When("nvidia-fabricmanager.service{ failed|: Failed with result}", unless=_NO_NVSWITCH),
            cuda_error("802"),
            "Fabric State : {In Progress|Not Started}",
            "Fabric{| }Manager {|service }is not running",
            "Unit nvidia-fabricmanager.service {not found|could not be found}",
        ),
        confirm="Only hosts with NVSwitches need it.",
    ),
)
