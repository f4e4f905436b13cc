---
# Before the repositories change, since the old packages come from the old ones.
- name: Keep a way back from what replaces a working stack
  when:
    - gpudirect_plan.swap.needed
    - gpudirect_plan.swap.keep.keys() | difference(__packages_kept | default([])) | length > 0 or __packages_kept is not defined
  block:
    - name: Announce the wait
      ansible.builtin.debug:
        msg: Fetch the installed packages, to have a way back (1 to 5 minutes).

    - name: Keep the installed packages and apt's settings
      gpudirect.rdma.apt_rollback:
        state: saved
        packages: "{{ gpudirect_plan.swap.keep }}"
        proxy: "{{ gpudirect_plan.proxy or omit }}"
      async: "{{ 0 if ansible_check_mode else 7200 }}"
      poll: 3

    - name: Spare the later roles the same call
      ansible.builtin.set_fact:
        __packages_kept: "{{ gpudirect_plan.swap.keep | list }}"

- name: Set up the repositories, their keys and their pins
  when:
    - gpudirect_plan.repositories | length > 0
    - gpudirect_plan.repositories != __packages_repositories | default([])
  block:
    - name: Add the repositories
      gpudirect.rdma.apt_pinned_repo:
        repositories: "{{ gpudirect_plan.repositories }}"
        refresh: "{{ gpudirect_plan.preflight.groups | length > 0 }}"
        proxy: "{{ gpudirect_plan.proxy or omit }}"

    - name: Spare the later roles the same call
      ansible.builtin.set_fact:
        __packages_repositories: "{{ gpudirect_plan.repositories }}"

- name: Change the packages
  when: (__packages_section.install + __packages_section.remove | default([])) | length > 0
  block:
    - name: Announce the wait
      ansible.builtin.debug:
        msg: Install {{ __packages_what }}.

    - name: Install the packages of {{ __packages_for }}
      gpudirect.rdma.apt_transaction:
        install: "{{ __packages_section.install }}"
        remove: "{{ __packages_section.remove | default([]) }}"
        may_remove: "{{ gpudirect_plan.removes }}"
        proxy: "{{ gpudirect_plan.proxy or omit }}"
      # In the background, so that a dropped connection cannot interrupt dpkg.
      async: "{{ 0 if ansible_check_mode else 14400 }}"
      poll: 3

    - name: See what the packages brought
      ansible.builtin.include_role:
        name: gpudirect.rdma.plan
        tasks_from: refresh
        apply:
          tags: always
      when: not ansible_check_mode
