---
galaxy_info:
  author: The gpudirect.rdma maintainers
  description: Give Docker and containerd NVIDIA's runtime.
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
