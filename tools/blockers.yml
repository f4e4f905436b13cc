---
# The causes for which a plan refuses a host or a cluster before its first change, for docs/troubleshooting.md.
The host and its system:
  unsupported_os: The distribution or its release is not supported. The message lists those that are.
  unsupported_architecture: The CPU's architecture is not supported. The message lists those that are.
  captured_tree: "`gpudirect_root` names a capture, which can only be planned or verified. Unset it to change a host."
  missing_prerequisite: A role needs the work of another, which has not run. Run the role that the message names first.
  disk_space: A file system has too little room for the work. Remove old kernels, or grow the file system.
  gpu_busy: The run would replace or remove a driver beneath a job. Wait for the job to end, or give the run a drain hook.
  not_drained: The host runs a scheduler, a guest or a container. Give the run a drain hook, or drain the host and set `gpudirect_drained=true`.
  no_grub: The kernel needs arguments, and the host has no GRUB menu. Add them to your boot loader, and reboot.
  iommu_cannot_be_off: An Arm kernel has no argument that turns the IOMMU off. Ask for passthrough mode instead.
  iommu_turns_acs_on: Turning the IOMMU on would turn ACS on, and send GPUDirect's traffic through the CPU. Let the run clear ACS, or leave the IOMMU off.
  kernel_not_as_expected: The host boots another kernel than `gpudirect_expect_kernel` names. Install that kernel, or change the variable.
  secure_boot_no_key: Secure Boot is on, and no enrolled key can sign the modules. The message has the commands that enrol one.
  signatures_enforced: The kernel loads only signed modules, without Secure Boot. Boot it without `module.sig_enforce` or lockdown.
  signing_key_missing: The signing key or its certificate is no file on the host. Correct the variable that the message names.
The driver, CUDA and other packages:
  driver_cannot_drive_gpu: The driver's branch or flavour does not support a GPU. The message names one that does.
  no_common_driver: No one driver supports all of the host's GPUs. Remove a card, or bind it to vfio-pci.
  driver_not_packaged: The distribution does not package the driver branch that a variable names. Leave that variable unset.
  runfile_driver: Packages would overwrite a driver from NVIDIA's `.run` installer. Run `nvidia-uninstall` first.
  fabric_manager_unavailable: >-
    The host has NVSwitches, and its distribution has no package of Fabric Manager. Use Ubuntu, or install both it and the driver yourself.
  cuda_not_packaged: The distribution does not package the CUDA release that `cuda_version` names. Leave it unset.
  cuda_cannot_compile_for_gpu: That CUDA release is too old or too new for a GPU. The message names one that fits.
  toolkit_replaces_driver: The distribution's CUDA packages would overwrite the installed driver's libraries. Install a toolkit with NVIDIA's `.run` installer.
  packages_unavailable: apt or dnf cannot install a package. The message gives its reason, and the variable that chose the package.
  repository_unusable: A package source cannot be read. Check its URL, the mirror and the proxy.
  replaces_what_is_kept: >-
    New packages would replace a part of the driver or the RDMA stack that the host keeps. Update that part first, or name another version of it.
  removes_other_packages: >-
    The new packages would remove one that is no part of the GPU or RDMA stack. If the host can do without it, set `gpudirect_allow_removal=true`.
  trial_build_failed: >-
    A new module did not compile in the trial before an upgrade, so nothing was replaced. The message has the compiler's words. Name another release.
  source_fix_needed: A module does not compile for this kernel without a source fix, and a variable turns those off. Leave that variable unset.
  unpinned_source: A source archive's version has no known checksum. Name a pinned release, or give the archive's SHA-256.
  archive_missing: A variable names an archive that is no file on the controller. Give a path there, or a URL.
  gdrcopy_too_old: That GDRCopy does not build for this driver or kernel. Leave `gdrcopy_version` unset.
  gdrcopy_packaged: The host has NVIDIA's packages of another GDRCopy than the one that you name. Purge them to have it built from source.
  gdrcopy_unusable: "`gdrcopy_enabled` is true, and GDRCopy cannot work on this host. The message says why."
  dpdk_too_old: That DPDK release is too old. Name 22.11 or later.
  dpdk_gpudev_unusable: "`dpdk_gpudev_enabled` is true, and DPDK's gpudev cannot work on this host, as when it has no nvidia-peermem. The message says why."
  doca_gpunetio_unusable: "`doca_gpunetio_enabled` is true, and GPUNetIO cannot work on this host. The message says why."
  nccl_not_packaged: The distribution has no package of NCCL. Set `nccl_install=false`, and use NCCL in a container.
  nccl_for_other_cuda: "`nccl_version` names a build for another CUDA than the host gets. Leave out the + and what follows it."
  peer_mapping_set_elsewhere: >-
    Somebody else's setting overrules `gpudirect_gpu_initiated`. Change that setting where the message says, or leave the variable unset.
vGPU guests:
  vgpu_needs_licence: The licence token is no file on the controller. Give the token's path, and not its content.
  vgpu_unsupported_os: This distribution's CUDA toolkit would bring a data-centre driver's libraries onto the guest. Use Ubuntu.
  nouveau_in_the_way: This guest driver's installer cannot run while nouveau is loaded. Run `site.yml --tags nouveau`, reboot, and run again.
  licence_not_accepted: The driver image would hold NVIDIA's GRID driver, whose licence you have not accepted. The message says where to read it.
The RDMA stack:
  no_rdma_path: Neither a peer-memory module nor DMA-BUF can work here. The message says what each lacks. `gpudirect_rdma_path=none` sets up the GPU side alone.
  peermem_cannot_be_built: >-
    The installed driver's nvidia-peermem does not fit the RDMA stack, and DKMS has no source to rebuild it from. Install a driver that DKMS builds.
  doca_from_distribution: >-
    The host has the distribution's own DOCA packages, which must not be mixed with NVIDIA's. Leave `doca_ofed_enabled` unset, or remove them.
  doca_repository_unknown: The address of DOCA's repository for this distribution is not known. Give it in the variable that the message names.
  nic_too_old_for_ofed: DOCA-OFED has no driver for a NIC that is in use and older than ConnectX-4. Leave `doca_ofed_enabled` unset.
  ofed_ends_other_rdma: OFED would end RDMA on another maker's NIC. Leave `doca_ofed_enabled` unset.
  storage_over_rdma: >-
    The host's storage is built against the RDMA stack that the run would replace or remove. Set `doca_ofed_ignore_storage=true` only if you will
    rebuild it before the reboot.
  efa_cannot_downgrade: "`efa_version` is older than the installed release of AWS's installer, which cannot go back. Leave it unset."
  efa_needs_booted_host: AWS's installer cannot run in a chroot or a container. Build the image on an EC2 instance.
The network's settings:
  nic_not_found: A variable names a card that is no RDMA NIC of this host. Use its PCI address, which holds when ports are renamed.
  nic_cuts_connection: The change would cut the host off from its SSH connection, its default route or its storage. Leave that port out.
  storage_port_unknown: >-
    The host has RDMA storage, and does not show which port that uses. Name the port in `gpudirect_protected_devices`, or set that to `none`.
  rail_missing: A rail or its GPU is gone, so the other rails would get new addresses. Repair the host, or name its rails in `gpudirect_rdma_devices`.
  rails_renumbered: Other ports count as rails than when the host was set up, so addresses would move. Name the rails in `gpudirect_rdma_devices`.
  rails_need_addresses: The role `rails` is on, and no variable gives the addresses. Set `rails_subnet` and `rails_host_number`, or list the addresses.
  rails_address_count: A list of addresses, subnets or gateways does not have one entry for each rail. Correct the list.
  rails_address_outside_subnet: An address or a gateway does not lie in its rail's subnet. Correct it, or widen the subnet.
  rails_address_twice: Two rails, or two hosts, would get the same address. Give each host a number of its own, and each rail a subnet.
  rails_address_replaced: A rail's port has an address that others gave it. Give the rail that address, protect the port, or delete the address.
  rails_overlap: A rail's subnet or route overlaps a network that the host uses. Give the rails networks of their own.
  rails_port_configured: A rail's port is in a bond or a bridge, or somebody else's settings configure it. Remove those settings, or leave the port out.
  rails_name_too_long: An interface's name is too long to get a partition's suffix. Rename the interface.
  hostname_without_number: "`rails_host_number` takes the number from the host's name, which has none. Give this host a number."
  no_network_manager: Nothing on the host would apply the rails' addresses. Start systemd-networkd, which leaves other interfaces alone.
  dcbx_other_owner: lldpad is running, and would overwrite the ports' QoS. Run `systemctl disable --now lldpad.socket lldpad`.
  qos_without_dcb: "`dcb` gets no answer from the NIC's driver, so trust and PFC cannot be set. Install an iproute2 that has `dcb`."
  ecn_in_firmware: "Without OFED, only the firmware turns ECN off. Add `ROCE_CC_PRIO_MASK: 0` to `nic_firmware_settings`."
  nccl_ib_hca_replaced: >-
    The run would change which ports your `NCCL_IB_HCA` in /etc/nccl.conf gives to jobs. Name the ports in `gpudirect_rdma_devices`, or delete that
    line.
  nccl_without_interface: The interface for NCCL's sockets is not known, or does not exist. The message lists those that the host has.
Firmware:
  nic_firmware_not_as_expected: >-
    A NIC runs other firmware than `gpudirect_expect_nic_firmware` names. Flash it with `nic_firmware_image`, or accept both versions.
  nic_image_needs_checksum: A NIC's firmware image is flashed only after its checksum is checked. Give its SHA-256.
  bfb_needs_checksum: A BlueField's image is flashed only after its checksum is checked. Give its SHA-256.
  bluefield_not_found: A variable names an address where the host has no BlueField. The message lists those that it has.
  bluefield_not_manageable: The BlueField hides its management function from the host. Flash it from its BMC, or leave it out.
  bluefield_assigned: A guest has a port of the BlueField, and a flash would cut it off. Reclaim the port, or leave the card out.
Images:
  image_needs_no_reboot: An image is staged for other hardware, so its builder must not reboot. Set `gpudirect_reboot=never`.
  image_for_other_cpu: The target GPU comes only with an Arm CPU, and the image is x86_64. Build an arm64 image.
  image_without_kernel: The image has no kernel to build the modules for. Install its kernel first.
  image_needs_hostname: Every host that boots the image would get the same rail addresses. Take the host's number from its name.
  image_holds_secret: A password would be saved in the image. Use a source that needs none, such as a bundle.
  first_boot_running: The host is still setting itself up at its first boot. Wait for that to end.
Removal:
  removes_only_driver: >-
    `remove.yml` would leave the host with no NVIDIA driver, though it had one before ours. If that is meant, set `gpudirect_allow_removal=true`.
  removes_only_ofed: "`remove.yml` would leave the host with no OFED, though it had one before ours. If that is meant, set `gpudirect_allow_removal=true`."
  removes_default_runtime: A container engine's default runtime is NVIDIA's, which `remove.yml` would take away. Give it another default first.
  still_needed: The GPU Operator stays, and its nvidia-peermem needs the DOCA driver. Move the cluster to `gpudirect_rdma_path=dmabuf` first.
A cluster and its operators:
  no_nodes: The cluster has no Linux node. Join the GPU nodes to it first.
  wrong_platform: The playbook or the role is for another kind of cluster. The message says which.
  path_unknown: On k3s, the containerd file that the toolkit should edit is not known. Name it in the variable that the message gives.
  containerd_too_old: On RKE2, this GPU Operator needs containerd 2.0. Upgrade RKE2 first.
  chart_missing: The folder of charts lacks one. The message has the `helm pull` command that fetches it.
  helm_release_busy: Another Helm is at work on the release, or one was interrupted. Wait for it, or run `helm rollback`.
  operator_not_requested: The cluster offers the devices without the operator, and a variable configures that operator. Turn its role on, or unset the variable.
  operator_not_managed: The operator's objects belong to another tool, or to no Helm release. Change them with that tool, or turn the role off.
  operator_elsewhere: The operator is installed in another namespace, and a cluster can have only one. Leave its namespace unset.
  operator_installed_twice: The operator has more than one Helm release. Uninstall all but one.
  operator_downgrade: NVIDIA supports no downgrade of an operator. Leave its version unset, or uninstall it first.
  operator_upgrade_too_far: NVIDIA supports an upgrade only to the next major release. The message lists the releases to go through.
  operator_version_unknown: The images of that release of the operator are not known. The message lists the known releases.
  operator_too_old: A secondary network on this distribution of Kubernetes needs Network Operator 25.7 or later. Name a later release.
  openshift_unsupported: The cluster's catalog lacks that release of the operator. The message lists those that it has.
  upgrade_skips_release: OLM upgrades straight to the newest release of a channel. Name that release.
  two_nfds: A chart would run a second Node Feature Discovery. Turn `nfd.enabled` off in that operator's values.
  no_nfd: The cluster would have no Node Feature Discovery, so no node would be seen to have a GPU. Leave `nfd.enabled` out of the values.
  node_busy: The change would reset a GPU or restart a driver beneath a job. Drain the node, or leave it out.
  drain_would_fail: The operator could not evict a pod, so it would leave the node cordoned and halt the others. The message names the pod and the ways on.
  bandwidth_needs_two_nodes: The bandwidth test needs two idle nodes with a GPU and an RDMA NIC. Select more nodes, or turn the test off.
A cluster's drivers:
  gpu_cluster_in_use: A GPUCluster hands out the GPUs through DRA, which rules out a ClusterPolicy. Leave the `gpu_operator_` variables unset.
  gdrcopy_precompiled: GDRCopy cannot be built beside a precompiled driver. Turn GDRCopy off.
  mixed_operating_systems: The GPU nodes run different systems, and a ClusterPolicy has one driver image. Turn on `driver.nvidiaDriverCRD` in the values.
  module_options_missing: The ConfigMap with the driver's options must be kept, and cannot be read. The message says how to restore it.
  upgrade_with_driver_migration: NVIDIA does not support an upgrade and a move to NVIDIADriver objects at once. Move first, and upgrade in another run.
  driver_pools_overlap: A vGPU node would match two NVIDIADriver objects. Narrow the other one's nodeSelector.
  mofed_deadlock: >-
    With nvidia-peermem, the GPU driver's pod would wait for ever for a DOCA driver container that does not run. Run that container, use the host's
    DOCA-OFED, or use DMA-BUF.
  host_mofed_missing: "`driver.rdma.useHostMofed` is set, and a node will not be using DOCA-OFED on its host. Leave it out, or use DMA-BUF."
  doca_version_unknown: It is not known which DOCA driver goes with this Network Operator. Name the one in that release's notes.
  doca_version_too_new: That DOCA driver needs Network Operator 25.7 or later. Leave its version unset.
  driver_container_not_ours: Another tool put the DOCA driver container in the policy, and a variable asks for none. Remove it with that tool.
  host_driver_would_be_replaced: >-
    The DOCA driver container would replace the NIC driver that `site.yml` installed. Keep the host's driver, or run `remove.yml` first.
  no_node_for_driver: No selected GPU node has a Mellanox NIC. To load the DOCA driver on other nodes, give a nodeAffinity in the policy.
  section_in_node_policy: A NicNodePolicy has that section, so the NicClusterPolicy cannot. Change it there.
  uplink_on_nic: >-
    A node's own network runs over a Mellanox card, which the DOCA driver would reload. Set `network_operator_reload_uplink=true` if it can bear that.
  uplink_unknown: A node did not say whether its own network runs over a Mellanox card. Repair the node, or set `network_operator_reload_uplink=true`.
A cluster's networks:
  rdma_mode_exclusive: SR-IOV has set the exclusive RDMA mode, in which the shared device plugin exits. Use SR-IOV networks instead.
  cni_exclusive: Cilium removes Multus's settings from the nodes. Set Cilium's Helm value `cni.exclusive=false`, and restart its pods.
  ipam_missing: A network takes its addresses from whereabouts, which the cluster does not run. Install it, or give the network a subnet.
  interface_missing: A network's master is no interface of the nodes. Correct it.
  namespace_missing: A network names a namespace that does not exist. Create it first.
  subnets_overlap: A network's subnet overlaps another in the cluster. Choose another subnet.
  route_overlaps: A rail's route covers a network that pods must reach in another way. Route only the rails' own subnets.
  pool_too_small: A network's subnet has too few addresses for the nodes. Give it a larger one.
  pool_in_use: The change would give out addresses that running pods hold. Wait for those pods to end, or add a rail under another name.
GKE and InstaSlice:
  no_rdma_accelerator: No GKE node has an accelerator with RDMA. If such nodes are made on demand, name their accelerator.
  rdma_networks_missing: The cluster lacks a Network object for each RDMA NIC. Create them, or enable the DRA driver for RDMA.
  autopilot_unsupported: Google has no Autopilot installer for this accelerator. Use a Standard cluster.
  no_mig_gpu: No selected node has a GPU that can do MIG, which InstaSlice needs. Select other nodes.
  no_driver_pod: A node has no driver pod in which to confirm MIG. Leave that node out.
  mig_allocated_by_operator: The GPU Operator hands out MIG partitions, which rules out InstaSlice. End their jobs, and label the node as the message says.
  mig_partitions_exist: A node has MIG partitions that the MIG manager would no longer remove. The message has the commands that delete them.
  mig_partitions_unknown: A node's MIG partitions could not be listed. The message has the error.
