---
# It changes nothing, so no role's blockers stop it.
- name: Survey and plan
  ansible.builtin.import_role:
    name: gpudirect.rdma.plan
    tasks_from: refresh

- name: Check
  ansible.builtin.import_tasks: check.yml
