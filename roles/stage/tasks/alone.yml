---
- name: Plan for this role
  ansible.builtin.import_role:
    name: gpudirect.rdma.plan
    rolespec_validate: false

- name: Put the plan on disk
  ansible.builtin.include_tasks: converge.yml
  when: gpudirect_plan.due.stage | length > 0

- name: Run a role of a later phase
  ansible.builtin.include_tasks: role.yml
  loop: "{{ gpudirect_plan.due.turn + gpudirect_plan.due.booted }}"
  loop_control:
    loop_var: __stage_role
