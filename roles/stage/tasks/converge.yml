---
- name: Put the plan on disk, or keep the stack that works
  block:
    - name: Enter the roles that differ
      ansible.builtin.import_tasks: phase.yml
      vars:
        __stage_phase: stage
  # A rescue would hide the failure from the playbook's own.
  always:
    - name: Roll back a swap that did not end
      ansible.builtin.include_role:
        name: gpudirect.rdma.packages
        tasks_from: roll_back
      when: gpudirect_plan.swap.needed and not ansible_check_mode

- name: See what is there now
  ansible.builtin.import_role:
    name: gpudirect.rdma.plan
    tasks_from: refresh
