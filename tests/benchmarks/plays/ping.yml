---
# Ansible loads the plugin folders beside a playbook, so this one lies apart from those of the benchmarks.
- name: The least that a play can cost
  hosts: all
  gather_facts: false
  tasks:
    - name: Ping
      ansible.builtin.ping:
