---
- name: Check the host
  # Check mode has staged nothing, so there is nothing to hold to the plan.
  when: verify_expect == 'found' or not ansible_check_mode
  tags: verify
  block:
    - name: Survey and check
      ansible.builtin.import_tasks: survey_and_check.yml

    - name: Fail on a failed check
      ansible.builtin.fail:
        msg: "{{ __verify_failed | map(attribute='summary') | zip(__verify_failed | map(attribute='fix')) | map('join', ' ') }}"
      vars:
        __verify_failed: "{{ __verify.checks | selectattr('status', 'eq', 'fail') }}"
      when: verify_fail | bool and __verify_failed | length > 0
