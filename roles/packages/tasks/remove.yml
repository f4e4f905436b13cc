---
- name: Remove the packages that we brought, except those that yours need (1 to 5 minutes)
  gpudirect.rdma.apt_transaction:
    take_back: true
  # In the background, so that a dropped connection cannot interrupt dpkg.
  async: "{{ 0 if ansible_check_mode else 14400 }}"
  poll: 1
  register: __packages_removed

- name: Delete what an unfinished swap kept
  gpudirect.rdma.apt_rollback:
    state: absent

- name: Remove the repositories, keys and pins, and switch your sources on again
  gpudirect.rdma.apt_pinned_repo:
    repositories: []
    exclusive: true
