---
galaxy_info:
  author: The gpudirect.rdma maintainers
  description: Install DOCA GPUNetIO, and build its receive sample.
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
