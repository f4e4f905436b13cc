---
- name: Plan
  ansible.builtin.import_role:
    name: gpudirect.rdma.plan
    rolespec_validate: false
  vars:
    __plan_for: dkms

# Before any package, whose own script starts the build.
- name: Have DKMS fix known compile errors, for kernels that arrive later too
  gpudirect.rdma.source_fixes:
    present: "{{ gpudirect_plan.dkms_overrides.present }}"
    absent: "{{ gpudirect_plan.dkms_overrides.absent }}"
  when: gpudirect_plan.dkms_overrides != __dkms_prepared | default({})

- name: Prepare to build kernel modules
  when: gpudirect_plan.dkms.enabled
  block:
    - name: Sign modules with the enrolled key
      gpudirect.rdma.config_files:
        files:
          - path: /etc/dkms/framework.conf.d/zz-gpudirect.conf
            content: "{{ lookup('ansible.builtin.template', 'signing.conf.j2') }}"
      when: gpudirect_plan.dkms.signing is mapping

    - name: Have the host say so when a new kernel lacks a module
      gpudirect.rdma.config_files:
        files:
          - {path: /etc/kernel/postinst.d/zz-gpudirect, content: "{{ __dkms_hook }}", executable: true}
          - {path: /etc/kernel/header_postinst.d/zz-gpudirect, content: "{{ __dkms_hook }}", executable: true}
          - {path: /etc/update-motd.d/92-gpudirect, content: "{{ __dkms_hook }}", executable: true}
      vars:
        __dkms_hook: "{{ lookup('ansible.builtin.file', 'missing-modules.sh', rstrip=false) }}"
      when: __dkms_prepared is not defined

    - name: Spare the later roles the same calls
      ansible.builtin.set_fact:
        __dkms_prepared: "{{ gpudirect_plan.dkms_overrides }}"

    - name: Install DKMS
      ansible.builtin.import_role:
        name: gpudirect.rdma.packages
        rolespec_validate: false
      vars:
        __packages_for: dkms
        __packages_what: a compiler, DKMS and the kernel's headers (1 to 2 minutes)
