---
- name: Run the checks and the tests (about a minute for each GPU)
  gpudirect.rdma.host_checks:
    plan: "{{ gpudirect_plan }}"
    expect: "{{ verify_expect }}"
    root: "{{ __plan_root | default('/') }}"
    timeout: "{{ verify_timeout }}"
  register: __verify

- name: Keep the results for the report
  ansible.builtin.set_fact:
    gpudirect_checks: "{{ __verify.checks }}"
    gpudirect_pairs: "{{ __verify.pairs }}"
    gpudirect_nccl_ib_hca: "{{ __verify.nccl_ib_hca }}"
