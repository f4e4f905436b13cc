---
# The last play of the playbooks that verify. It targets the hosts themselves, because --limit would skip localhost.
- name: Report
  hosts: "{{ 'all' if groups.all | length > 0 else 'localhost' }}"
  gather_facts: false
  strategy: linear
  tags: always
  tasks:
    - name: Fail a run that had no host, which Ansible would call a success  # noqa: run-once[task]
      ansible.builtin.fail:
        msg: The inventory has no host, so nothing was done. List your hosts in it, or name one as in `-i node0,`.
      run_once: true
      when: groups.all | length == 0

    - name: Report on every host
      ansible.builtin.import_role:
        name: gpudirect.rdma.report
        rolespec_validate: false
