---
# Every host includes every role's place. Were each to include only its own, they would run in the order of arrival.
- name: Go through the roles in order
  ansible.builtin.include_tasks: role.yml
  loop: "{{ (['packages'] if __stage_phase == 'stage' else []) + query('gpudirect.rdma.components', __stage_phase) }}"
  loop_control:
    loop_var: __stage_role
