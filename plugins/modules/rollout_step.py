#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: rollout_step
short_description: Order a rollout, or say whether its next wave may start (internal)
version_added: 0.1.0
description:
  - Without options, puts the play's waiting hosts in waves, the canaries first.
  - With them, judges the hosts of the earlier waves as the report will, and holds them to the failure budget.
  - It runs on the controller, once for the whole play. The C(rollout) role wraps it.
author: The gpudirect.rdma maintainers (!UNKNOWN)
options:
  schedule:
    description: What an earlier call returned as RV(schedule).
    type: dict
  wave:
    description: The wave that is next, counted from 0.
    type: int
  earlier:
    description: What the call for the wave before returned. With it, only that wave's hosts are judged anew.
    type: dict
extends_documentation_fragment:
  - gpudirect.rdma.read_only
"""

EXAMPLES = r"""
- name: Put the waiting hosts in waves
  gpudirect.rdma.rollout_step:
  run_once: true
  register: order

- name: See whether the second wave may start
  gpudirect.rdma.rollout_step:
    schedule: "{{ order.schedule }}"
    wave: 1
  run_once: true
"""

RETURN = r"""
schedule:
  description: The waves, how many of them are canaries, and the failure budget in hosts.
  returned: without options
  type: dict
  sample: {waves: [[node0], [node1, node2]], canaries: 1, max_failures: 0}
titles:
  description: Each wave in words.
  returned: without options
  type: list
  elements: str
turns:
  description: The waves that each host is to include. The play's first host includes all, which fixes their order.
  returned: without options
  type: dict
lost:
  description: The hosts of the earlier waves that count against the budget.
  returned: with O(wave)
  type: list
  elements: str
hosts:
  description: The hosts of the wave.
  returned: with O(wave)
  type: list
  elements: str
stop:
  description: Why the wave must not start, or null.
  returned: with O(wave)
  type: str
"""
