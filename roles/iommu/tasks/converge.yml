---
- name: Set the kernel's IOMMU arguments
  gpudirect.rdma.grub_cmdline:
    present: "{{ gpudirect_plan.iommu.wants.kernel_arguments.present }}"
    absent: "{{ gpudirect_plan.iommu.wants.kernel_arguments.absent }}"
  when: gpudirect_plan.iommu.wants.kernel_arguments is defined
