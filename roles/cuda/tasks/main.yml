---
- name: Plan
  ansible.builtin.import_role:
    name: gpudirect.rdma.plan
    rolespec_validate: false
  vars:
    __plan_for: cuda
  tags: cuda

- name: Set up the NVIDIA driver and CUDA
  when: gpudirect_plan.cuda.enabled
  tags: cuda
  block:
    - name: Put the driver on disk, or keep the one that works
      block:
        - name: Prepare DKMS
          ansible.builtin.import_role:
            name: gpudirect.rdma.dkms
            rolespec_validate: false

        - name: Install the driver and the toolkit
          ansible.builtin.import_role:
            name: gpudirect.rdma.packages
            rolespec_validate: false
          vars:
            __packages_for: cuda
            __packages_what: the NVIDIA driver and CUDA, and build the driver's modules (5 to 20 minutes)

        - name: Install the vGPU guest driver
          ansible.builtin.import_tasks: vgpu.yml
          when: gpudirect_plan.cuda.vgpu is mapping

        - name: Have the driver's modules built for the next kernel, with a real nvidia-peermem
          gpudirect.rdma.dkms_module:
            name: "{{ gpudirect_plan.cuda.dkms.name }}"
            state: "{{ gpudirect_plan.cuda.dkms.state }}"
            after: "{{ gpudirect_plan.cuda.dkms.after }}"
            kernel: "{{ gpudirect_plan.kernel }}"
          register: __cuda_build

        - name: Note that all of it went well
          ansible.builtin.set_fact:
            __cuda_swapped: true
          when: gpudirect_plan.swap.needed
      always:
        - name: Go back to the old stack, or give it up
          ansible.builtin.include_role:
            name: gpudirect.rdma.packages
            tasks_from: end_swap
            apply:
              tags: always
          vars:
            __packages_for: cuda
            __packages_swapped: "{{ __cuda_swapped | default(false) }}"
          when: gpudirect_plan.swap.needed

    - name: See the modules that were built  # noqa: no-handler -- the next tasks need them
      ansible.builtin.include_role:
        name: gpudirect.rdma.plan
        tasks_from: refresh
        apply:
          tags: always
      when:
        - __cuda_build is changed or __cuda_installer is changed
        - not ansible_check_mode

    - name: Make it work for every user and after every boot
      ansible.builtin.import_tasks: configure.yml
