---
# For the `always` of a role that swaps packages. A rescue would hide the failure from the playbook's own.
- name: Announce the wait
  ansible.builtin.debug:
    msg: The swap failed. Put the old packages back (5 to 20 minutes).
  when: not __packages_swapped

- name: Put the old packages back
  gpudirect.rdma.apt_rollback:
    state: restored
  async: "{{ 0 if ansible_check_mode else 14400 }}"
  poll: 3
  register: __packages_restored
  when: not __packages_swapped

- name: Keep that for the report
  ansible.builtin.set_fact:
    gpudirect_failures: "{{ gpudirect_failures | default([]) + [__packages_rollback_check] }}"
  when: not __packages_swapped and __packages_restored is changed

- name: Give up the way back once the last module is built
  gpudirect.rdma.apt_rollback:
    state: absent
  when: __packages_swapped and __packages_for == gpudirect_plan.swap.ends_with
