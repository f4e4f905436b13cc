---
galaxy_info:
  author: The gpudirect.rdma maintainers
  description: Set the NICs' firmware settings, and burn an image.
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
