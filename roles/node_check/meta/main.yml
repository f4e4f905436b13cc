---
galaxy_info:
  author: The gpudirect.rdma maintainers
  description: Have the host check itself, at each boot and on a timer.
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
