---
- name: Work on the cards
  module_defaults:
    gpudirect.rdma.bfb_install:
      devices: "{{ gpudirect_plan.bluefield.devices }}"
      image: "{{ __bluefield_flash.image | default(omit) }}"
      checksum: "{{ __bluefield_flash.checksum | default(omit) }}"
      erase_os: "{{ __bluefield_flash.erase_os | default(omit) }}"
      force: "{{ __bluefield_flash.force | default(omit) }}"
      timeout: "{{ __bluefield_flash.timeout | default(omit) }}"
      config: "{{ bluefield_config | default(omit, true) if __bluefield_flash else omit }}"
  vars:
    # Without pipelining, or with async, Ansible writes a task's options to the host's disk, and the bf.cfg with them.
    ansible_pipelining: true
    ansible_ssh_pipelining: true
  block:
    - name: Read the cards, and see which lack the image
      gpudirect.rdma.bfb_install:
      check_mode: true
      diff: false
      changed_when: false
      register: __bluefield_found

    - name: Flash
      when:
        - __bluefield_due
        - __bluefield_flash.held is not string
        - not __rollout_waits_for_turn | default(false)
      block:
        - name: Fetch the image
          ansible.builtin.import_tasks: fetch.yml
          when: not ansible_check_mode

        - name: Start rshim
          ansible.builtin.systemd_service:
            name: rshim
            state: started
          when: not (ansible_check_mode and gpudirect_plan.bluefield.install | length > 0)

        - name: Announce the wait
          ansible.builtin.debug:
            msg: Flash the cards one after another, with no output until they are done (up to {{ __bluefield_flash.timeout }} s each).

        - name: Flash the cards
          gpudirect.rdma.bfb_install:
          register: __bluefield_flashed

        - name: Delete the host's copy of the image
          ansible.builtin.file:
            path: "{{ __bluefield_flash.image }}"
            state: absent
          when: not ansible_check_mode
