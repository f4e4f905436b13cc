---
- name: Copy the checks' code
  gpudirect.rdma.node_code:
    path: "{{ gpudirect_plan.node_check.code }}"

- name: Write gpudirect-check, what it expects, and its units
  gpudirect.rdma.config_files:
    files: "{{ gpudirect_plan.node_check.wants.files }}"
  register: __node_check_files

# In check mode the units may not be there yet.
- name: Have it run
  when: not (ansible_check_mode and __node_check_files is changed)
  block:
    - name: Prove the host at each boot
      gpudirect.rdma.systemd_units:
        name: "{{ gpudirect_plan.node_check.wants.services.name }}"
        reload: "{{ __node_check_files is changed }}"

    - name: Read it on a timer
      gpudirect.rdma.systemd_units:
        name: "{{ gpudirect_plan.node_check.timer }}"
        state: "{{ 'started' if gpudirect_plan.start_now else omit }}"
