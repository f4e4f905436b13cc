---
galaxy_info:
  author: The gpudirect.rdma maintainers
  description: Build nccl-tests with MPI.
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
