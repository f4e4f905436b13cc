---
# All that every wave runs is in this one role. Ansible keeps each role that a wave loads, and walks them all for every
# later task, so with a role for the reboot or the checks a rollout's cost would grow with the square of its waves.
- name: Take the host out of service and bring it back
  vars:
    __rollout_in_turn: true
    # Before a drain, the plan counts on the hook to end the host's jobs. After it, a job that is left is in the way.
    __rollout_turn: "{{ 'drained' if gpudirect_plan.rollout.drain is string and not ansible_check_mode else 'ahead' }}"
  block:
    - name: Note when the host leaves service
      ansible.builtin.set_fact:
        __rollout_began_at: "{{ now().timestamp() }}"
        __rollout_out_since: "{{ gpudirect_plan.rollout.drained_at }}"

    - name: Drain the host
      ansible.builtin.include_tasks: drain.yml
      when: __rollout_turn == 'drained'

    # This is outside the block below, whose condition the included tasks would inherit. One of them is
    # `meta: reset_connection`, which supports no condition.
    - name: Replace what is in use
      ansible.builtin.include_tasks: replace.yml
      when: __rollout_draining is not defined and gpudirect_plan.rollout.replaces | length > 0

    - name: Work on a host that has drained
      when: __rollout_draining is not defined
      block:
        - name: Reboot if what runs is not what is staged
          ansible.builtin.import_tasks: reboot.yml

        # These come after the reboot, which would otherwise be taken for the power cycle that a flashed card asks for.
        - name: Run the roles that need the host out of service
          ansible.builtin.include_tasks: phase.yml
          vars:
            __stage_phase: turn
          when: gpudirect_plan.due.turn | length > 0

        - name: Verify and resume
          ansible.builtin.import_tasks: finish.yml
  rescue:
    - name: Keep the failure for the report, and roll back
      ansible.builtin.include_tasks: recover.yml
  always:
    - name: Note when a host that no hook has drained is fit for work again
      ansible.builtin.set_fact:
        __rollout_back_at: "{{ now().timestamp() }}"
      when:
        - gpudirect_plan.rollout.drain is not string and not gpudirect_plan.rollout.left_drained
        - not (gpudirect_unreachable | default('') or gpudirect_pending | default([]))
        - gpudirect_done | default('verify' in ansible_skip_tags and gpudirect_failures is not defined)
