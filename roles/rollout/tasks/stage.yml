---
- name: Put the plan on disk
  ansible.builtin.import_role:
    name: gpudirect.rdma.stage
    tasks_from: converge

- name: Log in afresh, to get the limits that a job gets
  ansible.builtin.meta: reset_connection
