---
- name: Fetch the source
  block:
    - name: Make the folder for source archives
      ansible.builtin.file:
        path: "{{ __source_build.archive | dirname }}"
        state: directory
        mode: "0755"

    - name: Copy the source from the controller
      ansible.builtin.copy:
        src: "{{ __source_build.file }}"
        dest: "{{ __source_build.archive }}"
        mode: "0644"
      diff: false
      when: __source_build.file is not none

    - name: Download the source
      gpudirect.rdma.download:
        url: "{{ __source_build.url }}"
        dest: "{{ __source_build.archive }}"
        checksum: "{{ __source_build.download_checksum or omit }}"
        proxy: "{{ gpudirect_plan.proxy or omit }}"
      when: __source_build.url is not none
  rescue:
    - name: Say what could not be fetched
      ansible.builtin.fail:
        msg: >-
          The source of {{ __source_build.name }} could not be fetched from {{ __source_build.origin }}:
          {{ ansible_failed_result.msg | regex_replace('[.]$', '') }}.
          Set gpudirect_mirror or gpudirect_proxy, or give an archive with
          {{ __source_build.name }}_archive and {{ __source_build.name }}_checksum.
