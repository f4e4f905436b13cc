---
- name: Delete the old packages, now that the last module is built
  gpudirect.rdma.package_step:
    step: rollback
    state: absent
  when: gpudirect_plan.swap.needed and __packages_for == gpudirect_plan.swap.ends_with

- name: See what is there now
  ansible.builtin.import_role:
    name: gpudirect.rdma.plan
    tasks_from: refresh
  when: not ansible_check_mode
