---
- name: Write NCCL's settings
  ansible.builtin.lineinfile:
    path: "{{ item.path }}"
    regexp: ^{{ item.name }}=
    line: "{{ item.name }}={{ item.value }}"
    # NCCL never overwrites a variable, so the first line that sets one wins.
    firstmatch: true
    create: true
    mode: "0644"
  loop: "{{ __nccl_lines }}"
