---
argument_specs:
  main:
    short_description: Move data between the nodes' GPUs, over every rail
    description: >-
      Runs C(ib_write_bw) with GPU memory between pairs of idle nodes, judges what it prints, and deletes the pods.
    # Raw, because the plan reads values as people type them, and lists every bad one at once.
    options:
      bandwidth_test_enabled:
        description: Whether the role runs. Unset, a playbook leaves it out, and a call from your own play runs it.
        type: raw
      bandwidth_test_image:
        description: An image whose perftest has CUDA. Unset, it is C(docker.io/mellanox/cuda-perftest).
        type: raw
      bandwidth_test_nodes:
        description: The nodes to test, at least two. Unset, it is all that offer a GPU and an RDMA device.
        type: raw
      bandwidth_test_device:
        description: One RDMA device to test alone, such as V(mlx5_0). Unset, every rail is tested.
        type: raw
      bandwidth_test_gid_index:
        description: The GID index, for RoCE. Unset, each pod looks up its own.
        type: raw
      bandwidth_test_min_gbps:
        description: The pass mark for each rail, in Gb/s. Unset, data only has to move.
        type: raw
