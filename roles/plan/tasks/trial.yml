---
- name: Fetch GDRCopy's source
  ansible.builtin.include_role:
    name: gpudirect.rdma.source_build
    tasks_from: fetch
  vars:
    __source_build: "{{ gpudirect_plan.gdrcopy.build }}"
  when: gpudirect_plan.trial.fetch_gdrcopy

- name: Fetch the guest driver
  ansible.builtin.include_role:
    name: gpudirect.rdma.cuda
    tasks_from: fetch_guest_driver
  when: gpudirect_plan.trial.fetch_guest_driver

- name: Compile the new modules in scratch space, while the host stays in service (5 to 20 minutes)
  gpudirect.rdma.package_step:
    step: trial
    repositories: "{{ gpudirect_plan.preflight.repositories }}"
    groups: "{{ gpudirect_plan.preflight.groups }}"
    proxy: "{{ gpudirect_plan.proxy or omit }}"
    kernel: "{{ gpudirect_plan.kernel }}"
    modules: "{{ gpudirect_plan.trial.modules }}"
    source_fixes: "{{ gpudirect_plan.dkms_overrides.present }}"
  async: 14400
  poll: 1
  register: __plan_trial

- name: Plan with what the compiler said
  ansible.builtin.import_tasks: decide.yml
