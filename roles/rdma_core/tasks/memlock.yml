---
- name: Let logins and services lock any amount of memory
  gpudirect.rdma.config_files:
    files: "{{ __rdma_core_files }}"
  register: __rdma_core_limits

- name: Give the limit to the services that start from now on  # noqa: no-handler -- later roles start services
  ansible.builtin.systemd_service:
    daemon_reexec: true
  when:
    - __rdma_core_limits is changed
    - gpudirect_plan.start_now
