---
__cuda_installer_path: "{{ gpudirect_plan.cuda.vgpu.driver.installer }}"
