---
# Each line follows the format string in its program's source.
efa_cannot_reach_gpu_memory:
  - "NCCL WARN NET/OFI GDR disabled on GDR-supported instance type p5.48xlarge"
  - "efa:core:efa_hmem_info_check_p2p_support_cuda():161<warn> Failed to register CUDA buffer with the EFA device"
efa_stack_too_old:
  - "NCCL WARN NET/OFI Unable to register memory (type = 2) for device 0. RC: -22, Error: Invalid argument"
efa_lacks_rdma:
  - "NCCL WARN NET/OFI FI_OPT_EFA_EMULATED_WRITE is true when the communication protocol is RDMA write."
efa_peer_unreachable:
  - "NET/OFI Request completed with error. RC: 113. Error: 15 (Unreachable remote - never received a response)"
nccl_without_efa:
  - "NCCL INFO NET/OFI Selected provider is tcp, fabric is 10.0.0.0/24 (found 1 nics)"
  - "NCCL WARN NET/OFI aws-ofi-nccl initialization failed"
ucx_without_cuda:
  - "ucx_utils.cpp:581] VRAM memory is detected as host by UCX. UCX is likely not configured with CUDA support."
ucx_no_transport:
  - "select.c:644  UCX  ERROR   no active messages transport to <no debug data>: self/memory - Destination is unreachable"
ucx_copies_through_host:
  - "UCX  ERROR No zero-copy protocol found for get into cuda from cuda"
devx_unavailable:
  - "ib_mlx5dv_md.c:2301 UCX  ERROR DEVX requested but not supported by mlx5_0"
nic_lacks_extended_atomics:
  - "device mlx5_0 does not support all necessary atomic operations. You may want to check the PCI_ATOMIC_MODE value"
nccl_gin_unavailable:
  - "NCCL WARN User requested GIN but not all ranks in the communicator support GIN"
nccl_network_missing:
  - "plugin/net.cc:349 NCCL WARN Failed to initialize any NET plugin"
inotify_limit:
  - "failed to create fsnotify watcher: too many open files"
  - "inotify_add_watch /var/lib/kubelet/device-plugins: no space left on device"
open_files_limit:
  - "NCCL WARN Call to socket failed : Too many open files"
port_in_use:
  - "NCCL WARN Call to bind failed : Address already in use"
gpu_out_of_memory:
  - "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB."
nic_overheated:
  - "mlx5_core 0000:1a:00.0: temp_warn:194:(pid 0): High temperature on sensors with bit set 0x0 0x8000000000000000."
nic_bar_unassigned:
  - "mlx5_core 0000:1a:00.0: Missing registers BAR, aborting"
rdma_wrong_partition:
  - "ib_iface.c:912  UCX  ERROR unable to find specified pkey 0x2 on mlx5_0:1/IB"
nvlsm_not_running:
  - "/opt/nvidia/nvlsm/sbin/nvlsm does not exist. Please install the nvlsm package"
  - "nvlsm command not found! Please install nvlsm."
fabric_manager_finds_no_bridge:
  - "ibstat command not found! Please install ibstat."
  - "nvidia-fabricmanager-start.sh[9]: No devices found in /sys/class/infiniband within 60 seconds"
ranks_share_a_gpu:
  - "NCCL WARN Duplicate GPU detected : rank 0 and rank 1 both on CUDA device 1000"
operator_cannot_link_devices:
  - "Failed to create symlinks under /dev/char that point to all possible NVIDIA character devices."
verbs_library_mismatch:
  - "libibverbs.so.1: version `IBVERBS_PRIVATE_34' not found (required by /opt/amazon/efa/lib/libefa.so.1)"
  - "libibverbs: Warning: Driver mlx5 does not support the kernel ABI of 2 (supports 1 to 1) for device uverbs0"
