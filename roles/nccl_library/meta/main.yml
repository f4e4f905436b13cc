---
galaxy_info:
  author: The gpudirect.rdma maintainers
  description: Install the build of NCCL that suits the toolkit, and hold it.
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
