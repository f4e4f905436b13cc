---
- name: Blacklist nouveau and nova, in the initramfs too
  gpudirect.rdma.kernel_module:
    name: "{{ gpudirect_plan.nouveau.wants.kernel_modules.name }}"
    state: "{{ gpudirect_plan.nouveau.wants.kernel_modules.state }}"
    live: "{{ gpudirect_plan.nouveau.wants.kernel_modules.live }}"
    initramfs: "{{ gpudirect_plan.nouveau.wants.kernel_modules.initramfs }}"
    kernel: "{{ gpudirect_plan.kernel }}"
