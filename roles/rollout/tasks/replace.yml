---
- name: Plan again, and stop if a job is in the way
  ansible.builtin.import_role:
    name: gpudirect.rdma.plan
    rolespec_validate: false

- name: Stage the host
  ansible.builtin.include_tasks: stage.yml
  when: gpudirect_plan.due.stage | length > 0
