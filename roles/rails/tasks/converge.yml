---
- name: Heed what the host shows now
  ansible.builtin.import_role:
    name: gpudirect.rdma.plan
    tasks_from: heed
  vars:
    __plan_heeds: rails

- name: Install the tools that check the rails
  ansible.builtin.import_role:
    name: gpudirect.rdma.packages
    rolespec_validate: false
  vars:
    __packages_for: rails
    __packages_what: the tools that check the rails

- name: Give the rails their addresses, and wait for their links
  gpudirect.rdma.rail_ports:
    manager: "{{ gpudirect_plan.rails.manager }}"
    files: "{{ gpudirect_plan.rails.wants.files }}"
    links: "{{ gpudirect_plan.rails.due }}"
    released: "{{ gpudirect_plan.rails.released }}"
  when: gpudirect_plan.rails.manager is string

- name: See which ports are up now
  ansible.builtin.include_role:
    name: gpudirect.rdma.plan
    tasks_from: refresh
  when: gpudirect_plan.rails.due | length > 0 and not ansible_check_mode
