"""Faults of RDMA transfers, DPDK and BlueField."""

from __future__ import annotations

from ..signature import Signature, When


def _completion(status: str) -> str:
    """A failed work request, in each of the forms that NCCL has printed."""
    return f"Got completion{{| from peer| from peer *}} with {{error |status=|status=*(}}{{{status}}}"


def _no_pages(kilobytes: int) -> tuple[str, ...]:
    return (
        f"No {{free|available}} hugepages reported in hugepages-{kilobytes}kB",
        f"No free {kilobytes} kB hugepages reported on node 0",
        f"No available {kilobytes} kB hugepages reported",
        f"hugepages of size {kilobytes * 1024} reserved, but no mounted hugetlbfs",
    )


_PROTECTION_ERROR = (
    _completion("4|11"),
    "{vendor err |vendor_err=}81",
    "Failed {status |status-...(}{4|11}{:|)}",
    "Local protection{| error} on mlx5_*",
    "IBV_WC_LOC_PROT_ERR",
    "local protection error",
)
_TIMEOUT = (
    _completion("12"),
    "{vendor err |vendor_err=}129",
    "Failed {status |status-...(}12{:|)}",
    "transport retry count{|er} exceeded",
    "RETRY EXCEEDED ERROR",
    "IBV_WC_RETRY_EXC_ERR",
    "ibv_{modify_qp|create_ah}...Connection timed out",
    "Failed to modify QP{| *} to RTR",
    "Unable to Connect the HCA's through the link",
)
_ACS_ON = "ACSCtl: SrcValid* TransBlk* ReqRedir+"
_ACS_OFF = "ACSCtl: SrcValid- TransBlk- ReqRedir-"
_INTEL_FAULT = "DMAR:{| }[DMA {Read|Write}{|*| *} Request device"
_AMD_FAULT = "AMD-Vi: Event logged [IO_PAGE_FAULT"
_ONBOARD_GRAPHICS = ("Request device [{|0x|0000:}00:02.0]",)
# Cards sit behind a bridge, and so on any bus but 00.
_BUSES = "|".join([*"123456789abcdef", *(f"0{digit}" for digit in "123456789abcdef")])

SIGNATURES = (
    Signature(
        "acs_enabled",
        "ACS sends peer traffic through the CPU",
        "Clear ACS on the bridges between GPU and NIC with acs_clear=true, unless the host assigns devices to guests. "
        "The firmware's switch does not always do it.",
        certain=(
            When(_ACS_ON, beside=_PROTECTION_ERROR),
            "this error occurs when ACS is enabled",
        ),
        likely=(
            _ACS_ON,
            "ACSCtl: SrcValid+",
            "[21] ACSViol",
            *(When(error, unless=(_ACS_OFF,)) for error in _PROTECTION_ERROR),
        ),
        confirm="verify.yml reads the live bits on each GPU-NIC path. ACS on other bridges does no harm.",
    ),
    Signature(
        "iommu_translating",
        "The IOMMU translates the devices' DMA",
        "Boot with the IOMMU in passthrough mode (iommu=pt), as the iommu role sets up.",
        certain=(
            f"{{nvidia|mlx5_core|mlx4_core}} *: {_AMD_FAULT}",
            When("Default domain type: Translated", beside=_PROTECTION_ERROR),
            When(_INTEL_FAULT, beside=_PROTECTION_ERROR, unless=_ONBOARD_GRAPHICS),
        ),
        likely=(
            When("DMAR:{| }[DMA {Read|Write}*", unless=_ONBOARD_GRAPHICS),
            When(f"] Request device [{{|0x}}{{{_BUSES}}}*:*] fault addr", beside=_ONBOARD_GRAPHICS),
            When("DMAR: DRHD: handling fault status reg", unless=(*_ONBOARD_GRAPHICS, "INTR-REMAP")),
            When("PTE {Read|Write} access is not set", unless=_ONBOARD_GRAPHICS),
            # Newer kernels name the device's driver, and so rule out other devices.
            When(_AMD_FAULT, unless=(f"0000:*: {_AMD_FAULT}",)),
            "arm-smmu-v3*{| *}: event{ 0x10 received|: F_TRANSLATION}",
        ),
        possible=_PROTECTION_ERROR,
        confirm="It matters if the device is a GPU or NIC whose iommu_group/type in sysfs reads DMA or DMA-FQ.",
    ),
    Signature(
        "memlock_limit",
        "The job may not lock enough memory",
        "Make memlock unlimited, and check `ulimit -l` inside a launched job: slurmd, containers and other services do "
        "not read limits.conf.",
        certain=(
            "Please set max locked memory",
            "RLIMIT_MEMLOCK is * bytes",
            "max locked memory limit{| *| * *} is too low",
            "This typically can indicate that the memlock limits are set too low",
            "trying to allocate some locked memory",
            "RLIMIT_MEMLOCK {(*) exceeded|too small}",
        ),
        likely=(
            "{ibv|ibv_exp|mlx5dv}_{reg_mr|create_cq|create_qp|devx_umem_reg}...Cannot allocate memory",
            "{Failed|Unable} to register {memory|mr}...Cannot allocate memory",
            "Couldn't allocate MR with error=12",
        ),
        possible=(
            When("Couldn't allocate MR", unless=("Couldn't allocate MR with error",)),
            # Older NCCL does not print the error.
            When("Call to ibv_{reg_mr|create_cq|create_qp} failed", unless=("Call to ibv_* failed with",)),
            "max locked memory (kbytes, -l) {64|8192|65536}",
        ),
        confirm="If the job's limit is unlimited already, look for a full BAR1 or a container's memory limit.",
    ),
    Signature(
        "roce_wrong_gid",
        "The RoCE GID is not one that the peer can reach",
        "Use the RoCE v2 GID of the port's routable address (NCCL_IB_GID_INDEX, or -x in perftest). "
        "verify.yml finds it.",
        certain=("this error occurs when the incorrect GID index", When("localGid fe80:*", beside=_TIMEOUT)),
        likely=(
            *_TIMEOUT,
            "ibv_{modify_qp|create_ah}...{Network is unreachable|No data available|No such device}",
            "read failed in ncclIbRoceGetVersionNum",
            "Invalid GID index",
            "ibv_modify_qp failed with * Invalid argument, on dev *, curr state INIT, next state RTR",
        ),
        possible=("{Failed|Unable} to create AH",),
        confirm="Any timeout on the fabric prints the same. A wrong GID fails at once, every time, and only on RoCE.",
    ),
    Signature(
        "fabric_unreachable",
        "Packets do not get from one NIC to the other",
        "Check the ports, routes, MTU and flow control between the two NICs. Where rails are not joined, set "
        "NCCL_CROSS_NIC=0.",
        possible=_TIMEOUT,
        confirm="fabric.yml tries each pair of NICs with the right GID.",
    ),
    Signature(
        "rdma_port_down",
        "The RDMA port is not active",
        "Check the cable and the switch port, and bring the interface up. A port in Init needs a subnet manager.",
        certain=("Port number * state is {Down|Init*|Armed}",),
    ),
    Signature(
        "no_rdma_device",
        "There is no RDMA device to use",
        "Load mlx5_ib and ib_uverbs, and install the verbs providers. A container needs /dev/infiniband passed in.",
        certain=(
            "No IB devices found",
            "IB device * not found",
            "Failed to get IB devices list",
            "Fatal: no RDMA devices found",
        ),
    ),
    Signature(
        "hugepages_unavailable",
        "DPDK finds no free hugepages",
        "Reserve hugepages and mount hugetlbfs, as the dpdk_gpudev role does, or free the pages that a dead process's "
        "files hold in /dev/hugepages.",
        certain=("Cannot get hugepage information",),
        likely=(
            # One size without pages is normal.
            *(When(small, beside=_no_pages(1048576)) for small in _no_pages(2048)),
            "Insufficient hugepages-*",
            "EAL: Not enough memory available",
            "{not enough|insufficient} free huge{| }pages",
            "Couldn't get fd on hugepage file",
        ),
        possible=(
            "EAL: {|FATAL: }Cannot init {memory|memzone}",
            "Creation of mbuf pool for socket * failed",
            "Cannot {init|create} mbuf pool",
            "Could not allocate packet MBuf pools",
            "error allocating rte services array",
            When("reserved, but no mounted hugetlbfs found", beside=("EAL: {FATAL|Error}", "PANIC in")),
        ),
        confirm="See HugePages_Free in /proc/meminfo, and whether this user may write to /dev/hugepages.",
    ),
    Signature(
        "dpdk_gpu_not_recognised",
        "DPDK does not know the GPU",
        "Build DPDK with the gpu/cuda driver and this GPU's PCI id in its table, as the dpdk_gpudev role does.",
        likely=(
            "DPDK found 0 GPUs",
            "Need at least one GPU on the system",
            "Error nb_gpus 0",
            "rte_gpu_count_avail{|()} {return|returns|returned|=} 0",
        ),
        confirm="If nvidia-smi fails too, fix the driver first.",
    ),
    Signature(
        "dpdk_without_gdrcopy",
        "DPDK cannot use GDRCopy",
        "Install GDRCopy and then build DPDK again, as site.yml does.",
        certain=(
            "GDRCopy headers not provided at DPDK building time",
            "Failed to {find GDRCopy library|load GDRCopy symbols}",
        ),
    ),
    Signature(
        "rshim_owned_by_other_backend",
        "The other side owns the BlueField's rshim",
        "Stop rshim on the other side (the DPU's BMC, or the host), then restart it on this one.",
        certain=(
            When("another backend already attached", unless=("regained ownership successfully",)),
            When("attached by another device", unless=("regained ownership successfully",)),
            "failed to receive ownership transfer ack",
            "boot fail (drop mode)",
        ),
        likely=("DROP_MODE 1 (0:normal",),
        possible=("is not a valid rshim device", When("rshim* entering drop mode", unless=("rshim* attached",))),
        confirm="`journalctl -u rshim` then says `another backend already attached`.",
    ),
)
