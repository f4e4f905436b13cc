---
- name: See whether the packages resolve
  ansible.builtin.include_role:
    name: gpudirect.rdma.packages
    tasks_from: resolve
  when: gpudirect_plan.preflight.needed

# Another driver than the default brings another toolkit, which takes one more round.
- name: See whether the new choices resolve
  ansible.builtin.include_role:
    name: gpudirect.rdma.packages
    tasks_from: resolve
  when: gpudirect_plan.preflight.needed

- name: Compile what is to replace working modules
  ansible.builtin.include_tasks: trial.yml
  when: gpudirect_plan.trial.needed and not ansible_check_mode

- name: Find the roles whose part of the host differs
  when: gpudirect_plan.drift.wants | length > 0 and not gpudirect_plan.drift.with_checks
  block:
    - name: Compare the host with the plan
      gpudirect.rdma.host_drift:
        wants: "{{ gpudirect_plan.drift.wants }}"
        kernel: "{{ gpudirect_plan.kernel }}"
        start_now: "{{ gpudirect_plan.start_now }}"
      register: __plan_compared

    - name: Plan with what differs
      ansible.builtin.import_tasks: decide.yml
      vars:
        __plan_drift: "{{ __plan_compared.differences }}"
