---
- name: Roll back to the old packages (5 to 20 minutes)
  gpudirect.rdma.package_step:
    step: rollback
    state: restored
  async: 14400
  poll: 1
  register: __packages_restored

- name: Report the rollback  # noqa: no-handler -- a failed host runs none
  ansible.builtin.set_fact:
    gpudirect_failures: "{{ gpudirect_failures | default([]) + [__packages_check] }}"
  vars:
    __packages_check:
      id: rollback
      status: pass
      summary: The swap failed, and was rolled back.
      evidence: "{{ __packages_restored.restored.items() | map('join', ' ') | join('\n') }}"
      warning: The swap failed, so the host has its old packages and repositories again.
  when: __packages_restored is changed
