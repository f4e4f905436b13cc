#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: plan
short_description: Plan a surveyed host's GPUDirect RDMA stack
version_added: 0.1.0
description:
  - Turns the facts of M(gpudirect.rdma.host_facts) and the host's variables into versions, packages, repositories and
    kernel arguments, with every warning and blocker.
  - It runs on the controller, shows the warnings, and does not fail on a blocker. The C(plan) role does more.
author: The gpudirect.rdma maintainers (!UNKNOWN)
options:
  roles:
    description: The roles that are about to run, whose blockers count. V(all) is every role that is not skipped by tag.
    type: list
    elements: str
    default: [all]
  preflight:
    description: What M(gpudirect.rdma.apt_preflight) returned for the C(preflight) part of an earlier plan.
    type: dict
  trial:
    description: What M(gpudirect.rdma.dkms_trial) returned for the C(trial) part of an earlier plan.
    type: dict
  save:
    description:
      - Write the plan to C(HOST.plan.json) in C(gpudirect_report_dir).
      - Such a plan is for reading, so it may be of a captured tree.
    type: bool
    default: false
attributes:
  check_mode:
    description: It changes nothing on the host, and runs the same in check mode.
    support: full
  diff_mode:
    description: It changes nothing on the host.
    support: none
"""

EXAMPLES = r"""
- name: Survey the host
  gpudirect.rdma.host_facts:

- name: Plan it
  gpudirect.rdma.plan:
  register: planned
"""

RETURN = r"""
plan:
  description: The plan, with a section for each role. A URL's user, password and query values are C(***) in it.
  returned: success
  type: dict
  sample: {driver: {branch: 580, flavor: open, kind: datacenter}, cuda: {version: "13.0"}, rdma_path: peermem}
summary:
  description: The main choices with their reasons, in words.
  returned: success
  type: dict
"""
