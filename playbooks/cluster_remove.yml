---
- name: Remove what gpudirect.rdma installed in a cluster
  hosts: localhost
  connection: local
  gather_facts: false
  roles:
    - gpudirect.rdma.cluster_remove
