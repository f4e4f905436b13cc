---
- name: Let logins and services lock any amount of memory
  gpudirect.rdma.config_files:
    files: "{{ __rdma_core_files }}"
  register: __rdma_core_limits

- name: Give the limit to the services that start from now on  # noqa: no-handler -- later roles start services
  gpudirect.rdma.systemd_units:
    reload: true
    manager: true
  when:
    - __rdma_core_limits is changed
    - gpudirect_plan.start_now
