---
- name: Make the folder for downloads
  ansible.builtin.file:
    path: "{{ gpudirect_plan.nic_firmware.image.path | dirname }}"
    state: directory
    mode: "0755"

- name: Copy the image from the controller
  ansible.builtin.copy:
    src: "{{ gpudirect_plan.nic_firmware.image.file }}"
    dest: "{{ gpudirect_plan.nic_firmware.image.path }}"
    mode: "0600"
  diff: false
  when: gpudirect_plan.nic_firmware.image.file is string

- name: Download the image
  gpudirect.rdma.download:
    url: "{{ gpudirect_plan.nic_firmware.image.url }}"
    dest: "{{ gpudirect_plan.nic_firmware.image.path }}"
    checksum: "{{ gpudirect_plan.nic_firmware.checksum }}"
    proxy: "{{ gpudirect_plan.proxy or omit }}"
  when: gpudirect_plan.nic_firmware.image.url is string
