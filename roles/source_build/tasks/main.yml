---
- name: Fetch the source
  ansible.builtin.import_tasks: fetch.yml
  when: __source_build.archive is not none and not ansible_check_mode

- name: Build {{ __source_build.title | default('the source') }}
  gpudirect.rdma.source_build:
    name: "{{ __source_build.name }}"
    archive: "{{ __source_build.archive or omit }}"
    recipe: "{{ __source_build.recipe }}"
    timeout: 7200
  async: "{{ 0 if ansible_check_mode else 7500 }}"
  poll: 1
