---
- name: Plan
  ansible.builtin.import_role:
    name: gpudirect.rdma.plan
    rolespec_validate: false
  vars:
    __plan_for: doca_ofed
  tags: doca_ofed

- name: Set up DOCA-OFED
  when: gpudirect_plan.doca_ofed.enabled
  tags: doca_ofed
  block:
    - name: Put OFED on disk, or keep the stack that works
      block:
        - name: Prepare DKMS
          ansible.builtin.import_role:
            name: gpudirect.rdma.dkms
            rolespec_validate: false

        - name: Install DOCA-OFED
          ansible.builtin.import_role:
            name: gpudirect.rdma.packages
            rolespec_validate: false
          vars:
            __packages_for: doca_ofed
            __packages_what: DOCA-OFED and build its modules (5 to 15 minutes)

        - name: Have the OFED modules built for the next kernel
          gpudirect.rdma.dkms_module:
            name: "{{ gpudirect_plan.doca_ofed.dkms.name }}"
            state: "{{ gpudirect_plan.doca_ofed.dkms.state }}"
            kernel: "{{ gpudirect_plan.kernel }}"
          register: __doca_ofed_build

        - name: Have OFED's storage modules built against them
          gpudirect.rdma.dkms_module:
            name: "{{ item }}"
            after: "{{ gpudirect_plan.doca_ofed.dkms.name }}"
            kernel: "{{ gpudirect_plan.kernel }}"
          loop: "{{ gpudirect_plan.doca_ofed.storage_modules }}"

        - name: Note that all of it went well
          ansible.builtin.set_fact:
            __doca_ofed_swapped: true
          when: gpudirect_plan.swap.needed
      always:
        - name: Go back to the old stack, or give it up
          ansible.builtin.include_role:
            name: gpudirect.rdma.packages
            tasks_from: end_swap
            apply:
              tags: always
          vars:
            __packages_for: doca_ofed
            __packages_swapped: "{{ __doca_ofed_swapped | default(false) }}"
          when: gpudirect_plan.swap.needed

    - name: See the symbols that the GPU driver will be built against  # noqa: no-handler -- the next role needs them
      ansible.builtin.include_role:
        name: gpudirect.rdma.plan
        tasks_from: refresh
        apply:
          tags: always
      when:
        - __doca_ofed_build is changed
        - not ansible_check_mode

    # Never started or restarted here: that takes every mlx5 port down, and this connection may be on one.
    - name: Load the OFED stack at every boot
      ansible.builtin.systemd_service:
        name: openibd
        enabled: true
      when: not (ansible_check_mode and gpudirect_plan.doca_ofed.install | length > 0)

    - name: Tell Kubernetes that this node has its own NIC driver
      gpudirect.rdma.config_files:
        files:
          - path: /etc/kubernetes/node-feature-discovery/features.d/gpudirect-nic
            content: |
              feature.node.kubernetes.io/gpudirect.nic-driver=doca

    - name: Lift the limit on locked memory
      ansible.builtin.import_role:
        name: gpudirect.rdma.rdma_core
        tasks_from: memlock
