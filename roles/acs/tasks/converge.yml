---
- name: Clear ACS between the GPUs and NICs at every boot, or stop doing so
  gpudirect.rdma.boot_service:
    name: "{{ gpudirect_plan.acs.wants.boot_service.name }}"
    state: "{{ gpudirect_plan.acs.wants.boot_service.state }}"
    description: "{{ gpudirect_plan.acs.wants.boot_service.description }}"
    script: "{{ gpudirect_plan.acs.wants.boot_service.script }}"
    before: "{{ gpudirect_plan.acs.wants.boot_service.before }}"
    run_now: "{{ gpudirect_plan.acs.wants.boot_service.run_now }}"

- name: Have the kernel clear ACS, where Secure Boot lets no program do it
  gpudirect.rdma.grub_cmdline:
    present: "{{ gpudirect_plan.acs.wants.kernel_arguments.present }}"
    absent: "{{ gpudirect_plan.acs.wants.kernel_arguments.absent }}"
  when: gpudirect_plan.acs.wants.kernel_arguments is defined
