---
- name: Plan
  gpudirect.rdma.plan:
    roles: "{{ __plan_roles }}"
    preflight: "{{ __plan_preflight | default(omit) }}"
    trial: "{{ __plan_trial | default(omit) }}"
    save: "{{ __plan_save | default(false) }}"
  register: __plan

# The survey's own facts will not do as a marker: a fact cache keeps them from one run to the next.
- name: Keep the plan
  ansible.builtin.set_fact:
    gpudirect_plan: "{{ __plan.plan }}"
    __plan_surveyed: true
