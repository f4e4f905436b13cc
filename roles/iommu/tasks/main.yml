---
- name: Plan
  ansible.builtin.import_role:
    name: gpudirect.rdma.plan
    rolespec_validate: false
  vars:
    __plan_for: iommu
  tags: iommu

- name: Keep the IOMMU from translating
  when: gpudirect_plan.iommu.enabled
  tags: iommu
  block:
    - name: Set the kernel's IOMMU arguments
      gpudirect.rdma.grub_cmdline:
        present: "{{ gpudirect_plan.iommu.arguments }}"
        absent: "{{ gpudirect_plan.iommu.absent }}"
      when: gpudirect_plan.iommu.grub
