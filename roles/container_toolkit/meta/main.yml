---
galaxy_info:
  author: The gpudirect.rdma maintainers
  description: Give containers the GPUs, RDMA and GDRCopy.
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
