---
- name: Resolve the packages, changing nothing (about a minute)
  gpudirect.rdma.package_step:
    step: preflight
    repositories: "{{ gpudirect_plan.preflight.repositories }}"
    groups: "{{ gpudirect_plan.preflight.groups }}"
    kernel: "{{ gpudirect_plan.kernel }}"
    way_back: "{{ gpudirect_plan.preflight.way_back }}"
    proxy: "{{ gpudirect_plan.proxy or omit }}"
  register: __packages_resolved

- name: Plan with what the repositories hold
  ansible.builtin.import_role:
    name: gpudirect.rdma.plan
    tasks_from: decide
