---
- name: Find the hook
  ansible.builtin.import_tasks: hook.yml
  vars:
    __rollout_hook: resume

- name: Verify
  ansible.builtin.import_role:
    name: gpudirect.rdma.verify
    tasks_from: check
  tags: verify

- name: Resume a host that no check failed
  ansible.builtin.include_tasks: resume.yml
  when:
    - gpudirect_checks | default([]) | selectattr('status', 'eq', 'fail') | length == 0
    - not ansible_check_mode
