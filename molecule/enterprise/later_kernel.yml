---
- name: Start the host as a container, where compilers run at full speed
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Start it
      ansible.builtin.import_tasks: ../shared/lab.yml
      vars:
        lab_arguments: [boot, node0, --as=container]

- name: Install a later kernel, with no run of ours
  hosts: all
  gather_facts: false
  become: true
  tasks:
    - name: Unpack the newest kernel of Debian's, and hand it to kernel-install
      ansible.builtin.script: later_kernel.sh
      changed_when: true

- name: Boot it, and verify
  ansible.builtin.import_playbook: ../shared/reboot.yml
