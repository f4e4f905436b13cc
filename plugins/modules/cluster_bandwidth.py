#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: cluster_bandwidth
short_description: Move data between the GPUs of a cluster's nodes, over every rail
version_added: 0.2.0
description:
  - Pairs the nodes, and runs C(ib_write_bw) with GPU memory between their pods, in both directions and on each rail.
  - Tries each node of a pair that failed with a sound one, and deletes its pods however it ends.
  - It runs on the controller.
author: The gpudirect.rdma maintainers (!UNKNOWN)
options:
  test:
    description: C(bandwidth_test.test) of the plan of M(gpudirect.rdma.cluster_plan).
    type: dict
    required: true
  connection:
    description: The plan's C(connection).
    type: dict
    required: true
  timeout:
    description: Seconds that the pods may take to start, and then to end.
    type: int
    required: true
attributes:
  check_mode:
    description: It is skipped.
    support: none
  diff_mode:
    description: It leaves nothing behind.
    support: none
"""

EXAMPLES = r"""
- name: Move data
  gpudirect.rdma.cluster_bandwidth:
    test: "{{ planned.plan.bandwidth_test.test }}"
    connection: "{{ planned.plan.connection }}"
    timeout: 1800
"""

RETURN = r"""
nodes:
  description: For each node, its C(checks) by id.
  returned: when the pods could be made
  type: dict
"""
