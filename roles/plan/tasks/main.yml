---
- name: Survey the host
  ansible.builtin.import_tasks: survey.yml

- name: Plan from the current variables
  ansible.builtin.import_tasks: decide.yml

- name: Ask the host what a survey cannot tell
  ansible.builtin.include_tasks: ask.yml
  when: gpudirect_plan.preflight.needed or gpudirect_plan.trial.needed or __plan_compares

- name: Show the plan  # noqa: run-once[task] -- it shows every host of the play
  gpudirect.rdma.show_plans:
    save: "{{ __plan_save | default(false) }}"
  run_once: true
  when: __plan_for is not defined

- name: Stop on blockers
  gpudirect.rdma.stop_on_blockers:
    blockers: "{{ gpudirect_plan.blockers }}"
    msg: "{{ 'This role changed nothing.' if __plan_for is defined else 'Nothing was changed.' }}"
  when: gpudirect_plan.blockers | length > 0
