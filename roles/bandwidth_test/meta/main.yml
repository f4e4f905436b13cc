---
galaxy_info:
  author: The gpudirect.rdma maintainers
  description: Move data between the nodes' GPUs.
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
