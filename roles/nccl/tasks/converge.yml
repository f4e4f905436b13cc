---
- name: Point NCCL at each GPU's nearest port
  ansible.builtin.import_tasks: lines.yml
  vars:
    __nccl_lines: "{{ gpudirect_plan.nccl.wants.lines }}"
