---
- name: Download the packages, to keep the host's turn short (1 to 10 minutes)
  gpudirect.rdma.package_step:
    step: preflight
    repositories: "{{ gpudirect_plan.preflight.repositories }}"
    groups: "{{ gpudirect_plan.preflight.groups }}"
    proxy: "{{ gpudirect_plan.proxy or omit }}"
    download: true
  async: "{{ 0 if ansible_check_mode else 7200 }}"
  poll: 1
