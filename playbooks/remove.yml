---
- name: Remove what gpudirect.rdma put on the hosts
  hosts: all
  gather_facts: false
  become: true
  tasks:
    - name: Remove it
      ansible.builtin.import_role:
        name: gpudirect.rdma.remove
