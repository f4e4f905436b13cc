---
- name: Survey the host once
  ansible.builtin.include_tasks:
    file: survey.yml
    apply:
      tags: always
  when: __plan_surveyed is not defined

- name: Plan from the current variables
  ansible.builtin.import_tasks: decide.yml

- name: Ask apt whether the packages resolve
  ansible.builtin.include_tasks:
    file: preflight.yml
    apply:
      tags: always
  when: gpudirect_plan.preflight.needed

# Another driver than the default brings another toolkit, which takes one more round.
- name: Ask apt about the new choices
  ansible.builtin.include_tasks:
    file: preflight.yml
    apply:
      tags: always
  when: gpudirect_plan.preflight.needed

- name: Compile what is to replace working modules
  ansible.builtin.include_tasks:
    file: trial.yml
    apply:
      tags: always
  when: gpudirect_plan.trial.needed and not ansible_check_mode

- name: Show the plan
  ansible.builtin.debug:
    msg: "{{ __plan.summary }}"
  when: __plan_roles == ['all']

- name: Stop on blockers
  gpudirect.rdma.stop_on_blockers:
    blockers: "{{ gpudirect_plan.blockers }}"
    msg: "{{ 'Nothing was changed.' if __plan_roles == ['all'] else 'This role changed nothing.' }}"
  when: gpudirect_plan.blockers | length > 0
