---
galaxy_info:
  author: The gpudirect.rdma maintainers
  description: Remove what this collection put on a host.
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
