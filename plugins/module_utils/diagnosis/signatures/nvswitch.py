"""Faults of the services that join GPUs through NVSwitches."""

from __future__ import annotations

from ..signature import Signature, When
from .wording import cuda_error

# With no NVSwitch the service has nothing to do, and says so as it fails.
_NO_NVSWITCH = ("NVSwitch ...NV_WARN_NOTHING_TO_DO", "failed with error:{| }WARNING Nothing to do")
_NVLS_FAILURE = "nvls.cc:* {|(*) }NCCL WARN Cuda failure"

SIGNATURES = (
    Signature(
        "fabric_manager_version_mismatch",
        "Fabric Manager and the driver have different versions",
        "Install Fabric Manager at exactly the driver's version, and hold both packages so that neither is upgraded "
        "alone.",
        on_host="site.yml does that.",
        under_operator="Remove any Fabric Manager that is installed on the node itself. The GPU Operator's driver pod "
        "runs its own, at the driver's version.",
        certain=("driver interface version * {don't|doesn't|does not|do not} match",),
        likely=("Please update with {|the }matching NVIDIA driver package",),
        confirm="To confirm, compare `nv-fabricmanager --version` with /sys/module/nvidia/version.",
        explains=("fabric_manager_not_running",),
    ),
    Signature(
        "nvls_multicast_failed",
        "The NVSwitches did not set up NVLink multicast (NVLS)",
        "Stop the jobs and Fabric Manager, reset the GPUs and start Fabric Manager again, or reboot. Until then, "
        "NCCL_NVLS_ENABLE=0 lets jobs run, more slowly.",
        under_operator="Drain the node and reboot it, so that the driver pod starts Fabric Manager on GPUs that were "
        "reset. Until then, NCCL_NVLS_ENABLE=0 lets jobs run, more slowly.",
        certain=("Failed to bind NVLink SHARP (NVLS) Multicast memory", f"{_NVLS_FAILURE} {{401|802}}"),
        likely=(
            When(_NVLS_FAILURE, unless=(f"{_NVLS_FAILURE} {{|2 }}'out of memory'",)),
            "system or configuration error in the Fabric Manager or NVSwitches",
            "cuMulticast{Create|AddDevice|BindMem|BindAddr}{|*} failed",
            "{Subscribing|Exporting|Importing} multicast group failed for pe",
        ),
        possible=(_NVLS_FAILURE,),
        confirm="To confirm, see whether the job runs with NCCL_NVLS_ENABLE=0. If the error is `out of memory`, the "
        "GPU may simply be full.",
    ),
    Signature(
        "fabric_manager_not_running",
        "Fabric Manager has not set up the NVSwitches",
        "Install Fabric Manager at the driver's version, and start nvidia-fabricmanager.service.",
        under_operator="Read /var/log/fabricmanager.log in the node's driver pod, which runs Fabric Manager, and "
        "delete the pod to start it again. If the node has its own driver, start nvidia-fabricmanager.service on the "
        "node.",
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
        confirm="Only hosts with NVSwitches need Fabric Manager. `journalctl -u nvidia-fabricmanager` says why it "
        "stopped.",
    ),
    Signature(
        "fabric_manager_finds_no_nvswitch",
        "Fabric Manager finds no NVSwitch",
        "On a host without NVSwitches, disable nvidia-fabricmanager.service: PCIe cards and NVLink bridges do not "
        "need it.",
        likely=_NO_NVSWITCH,
        confirm="An HGX or DGX board does need Fabric Manager. In a virtual machine on such a board, pass the "
        "NVSwitches through. On B200 and later, install nvlsm and load mlx5_ib and ib_umad.",
    ),
    Signature(
        "imex_channel_missing",
        "The job has no IMEX channel for NVLink between hosts",
        "Give the job's user or container an IMEX channel, which is a device under /dev/nvidia-caps-imex-channels. In "
        "Kubernetes, a ComputeDomain provides one. To use the network in place of NVLink between hosts, set "
        "NCCL_MNNVL_ENABLE=0.",
        certain=("Check the IMEX channel configuration",),
        likely=(
            "MNNVL (cliqueSize *) is available but not {working|supported}",
            "Check the IMEX configuration",
            "alloc.h:* {|(*) }NCCL WARN Cuda failure {800|'operation not permitted'}",
            "operation not permitted in expression cuMemCreate",
            "cuMemCreate...{operation not permitted|CUDA_ERROR_NOT_PERMITTED}",
        ),
        possible=("/dev/nvidia-caps-imex-channels*: No such file",),
        confirm="If the job can open a channel already, run `nvidia-imex-ctl -N`, which must show the IMEX service up "
        "on every host.",
    ),
    Signature(
        "fabric_manager_needs_ib_umad",
        "Fabric Manager needs the module ib_umad",
        "Run `modprobe ib_umad`, list the module in /etc/modules-load.d, and restart nvidia-fabricmanager.service.",
        on_host="site.yml does that.",
        under_operator="Run `modprobe ib_umad` on the node, and list the module in /etc/modules-load.d. The driver "
        "pod then starts Fabric Manager.",
        certain=("Kernel module 'ib_umad' has not been loaded",),
        explains=("fabric_manager_not_running",),
    ),
    Signature(
        "fabric_manager_finds_no_bridge",
        "Fabric Manager cannot find the ConnectX bridge through which it reaches NVLink 5 switches",
        "Install infiniband-diags, run `modprobe -a mlx5_ib ib_umad`, and restart nvidia-fabricmanager.service. "
        "`ibstat` must list the bridge's ports.",
        under_operator="Run `modprobe -a mlx5_ib ib_umad` on the node, list both modules in /etc/modules-load.d, and "
        "delete the node's driver pod.",
        certain=("Please install ibstat",),
        likely=("No devices found in /sys/class/infiniband within",),
        confirm="Only a board with B200 or later GPUs has that bridge. In a virtual machine, pass it through.",
        explains=("fabric_manager_not_running", "fabric_manager_finds_no_nvswitch"),
    ),
    Signature(
        "nvlsm_not_running",
        "Fabric Manager needs nvlsm, the subnet manager for NVLink 5",
        "Install the package nvlsm, load ib_umad, and restart nvidia-fabricmanager.service, which starts it.",
        on_host="site.yml does that.",
        under_operator="Use a newer driver image, which has nvlsm.",
        certain=("nvlsm does not exist", "Please install nvlsm"),
        explains=("fabric_manager_not_running",),
    ),
    Signature(
        "nvlink_fabric_not_ready",
        "A GPU has not joined its NVLink fabric",
        "Check on the NVLink switches that the GPU is in a partition and that its links are up. Then reset the GPU.",
        certain=("State : Completed Status : Insufficient Resources",),
    ),
)
