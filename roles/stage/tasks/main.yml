---
- name: Plan
  ansible.builtin.import_role:
    name: gpudirect.rdma.plan
    rolespec_validate: false

- name: Put the plan on disk
  ansible.builtin.include_tasks: converge.yml
  when: gpudirect_plan.due.stage | length > 0

- name: Run the roles that --tags names
  ansible.builtin.import_tasks: tagged.yml
  vars:
    __stage_tags: "{{ query('gpudirect.rdma.components', 'stage') }}"
