#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: removal_plan
short_description: Plan the removal of what this collection put on a surveyed host
version_added: 0.1.0
description:
  - Turns the facts of M(gpudirect.rdma.host_facts) into the services, builds, files, module settings and kernel
    arguments to remove, with every blocker.
  - It runs on the controller, and does not fail on a blocker. The C(remove) role wraps it.
author: The gpudirect.rdma maintainers (!UNKNOWN)
options: {}
extends_documentation_fragment:
  - gpudirect.rdma.read_only
"""

EXAMPLES = r"""
- name: Survey the host
  gpudirect.rdma.host_facts:

- name: Plan the removal
  gpudirect.rdma.removal_plan:
  register: removal
"""

RETURN = r"""
plan:
  description: What to remove, with C(notes) for the user and C(blockers).
  returned: success
  type: dict
  sample: {services: [gdrdrv, hugepages], builds: [dpdk_gpudev, gdrcopy], kernel_arguments: true, blockers: []}
"""
