---
- name: Resolve the packages in a throwaway apt state (about a minute)
  gpudirect.rdma.apt_preflight:
    repositories: "{{ gpudirect_plan.preflight.repositories }}"
    groups: "{{ gpudirect_plan.preflight.groups }}"
    kernel: "{{ gpudirect_plan.kernel }}"
    way_back: "{{ gpudirect_plan.preflight.way_back }}"
    proxy: "{{ gpudirect_plan.proxy or omit }}"
  register: __plan_preflight

- name: Plan with what the repositories hold
  ansible.builtin.import_tasks: decide.yml
