---
- name: Plan
  ansible.builtin.import_role:
    name: gpudirect.rdma.plan
    rolespec_validate: false
  vars:
    __plan_for: acs
  tags: acs

- name: Clear ACS between the GPUs and NICs at every boot, or stop doing so
  gpudirect.rdma.boot_service:
    name: acs
    state: "{{ 'present' if gpudirect_plan.acs.clear_at_boot else 'absent' }}"
    description: Clear ACS between GPUs and RDMA NICs
    script: |
      #!/usr/bin/env python3
      {{ lookup('ansible.builtin.file', 'clear_acs.py') }}
    before: [kubelet.service, slurmd.service]
    run_now: "{{ gpudirect_plan.acs.clear_now }}"
  when: gpudirect_plan.acs.enabled
  tags: acs

- name: Have the kernel clear ACS, where Secure Boot lets no program do it
  gpudirect.rdma.grub_cmdline:
    present: "{{ gpudirect_plan.acs.arguments }}"
    absent: "{{ gpudirect_plan.acs.absent }}"
  when: gpudirect_plan.acs.enabled and (gpudirect_plan.acs.arguments + gpudirect_plan.acs.absent) | length > 0
  tags: acs
