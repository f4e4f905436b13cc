---
galaxy_info:
  author: The gpudirect.rdma maintainers
  description: Set PFC, ECN and the markings on the RoCE rails.
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
