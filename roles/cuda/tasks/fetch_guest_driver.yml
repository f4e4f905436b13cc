---
- name: Make the guest driver's folder
  ansible.builtin.file:
    path: "{{ __cuda_installer_path | dirname }}"
    state: directory
    mode: "0755"

- name: Download the guest driver
  gpudirect.rdma.download:
    url: "{{ gpudirect_plan.cuda.vgpu.installer }}"
    dest: "{{ __cuda_installer_path }}"
    checksum: "{{ gpudirect_plan.cuda.vgpu.checksum or omit }}"
    proxy: "{{ gpudirect_plan.proxy or omit }}"
  when: gpudirect_plan.cuda.vgpu.download

- name: Copy the guest driver from the controller
  ansible.builtin.copy:
    src: "{{ gpudirect_plan.cuda.vgpu.installer }}"
    dest: "{{ __cuda_installer_path }}"
    mode: "0600"
  diff: false
  when: not gpudirect_plan.cuda.vgpu.download

- name: Check the copy against its checksum
  ansible.builtin.command:
    argv: [sha256sum, --check]
    stdin: "{{ gpudirect_plan.cuda.vgpu.checksum | replace('sha256:', '') }}  {{ __cuda_installer_path }}"
  changed_when: false
  when:
    - not gpudirect_plan.cuda.vgpu.download
    - gpudirect_plan.cuda.vgpu.checksum is string
