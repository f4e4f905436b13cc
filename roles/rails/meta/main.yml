---
galaxy_info:
  author: The gpudirect.rdma maintainers
  description: Give each rail an address, an MTU and routing.
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
