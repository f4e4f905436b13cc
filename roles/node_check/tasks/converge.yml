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
      ansible.builtin.systemd_service:
        name: "{{ gpudirect_plan.node_check.wants.services.name[0] }}"
        enabled: true
        daemon_reload: "{{ __node_check_files is changed and ansible_facts.gpudirect.system.systemd_running }}"

    - name: Read it on a timer
      ansible.builtin.systemd_service:
        name: "{{ gpudirect_plan.node_check.timer }}"
        enabled: true
        state: "{{ 'started' if gpudirect_plan.start_now else omit }}"
