---
- name: Run a round, if one is due
  ansible.builtin.include_tasks: all_reduce_round.yml
  when: __fabric_search.groups | length > 0
