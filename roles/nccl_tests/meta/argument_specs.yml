---
argument_specs:
  main:
    short_description: Build nccl-tests with MPI
    description:
      - Installs C(all_reduce_perf) and its siblings in C(/usr/local/bin), for the role C(fabric). Needs CUDA and NCCL.
    options:
      nccl_tests_enabled:
        description: Whether the role runs. Unset, it does not.
        type: raw
      nccl_tests_version:
        description: The release of nccl-tests. One that the collection has not pinned needs O(nccl_tests_checksum).
        type: raw
        default: "2.19.6"
      nccl_tests_archive:
        description: A tar archive of the source to use in place of GitHub's, as a URL or a path on the controller.
        type: raw
      nccl_tests_checksum:
        description: The archive's SHA-256, or V(git-tree:ID). Unset, its content must be the pinned release's.
        type: raw
