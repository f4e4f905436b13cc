---
argument_specs:
  main:
    short_description: Point NCCL at each GPU's nearest RDMA port
    description:
      - Sets C(NCCL_IB_HCA) in C(/etc/nccl.conf) from the live PCIe tree, and keeps the file's other lines.
    options:
      nccl_enabled:
        description: Whether the role runs. Unset, it does not.
        type: raw
      nccl_socket_interface:
        description: The interface on which jobs' ranks meet, for C(NCCL_SOCKET_IFNAME). V(auto) is the one that SSH comes in on.
        type: raw
