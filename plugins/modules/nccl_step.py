#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: nccl_step
short_description: Choose the hosts that run NCCL together, and judge them (internal)
version_added: 0.2.0
description:
  - Runs once on the controller, as a part of the role C(fabric), whose registered results it reads.
author: The gpudirect.rdma maintainers (!UNKNOWN)
options:
  step:
    description: The decision.
    type: str
    required: true
    choices:
      begin: The groups of the first round.
      launch: What the first host of each group runs.
      advance: Take in the round's results, and give the next round's groups or each host's check.
extends_documentation_fragment:
  - gpudirect.rdma.read_only
"""

EXAMPLES = r"""
- name: Group the hosts
  gpudirect.rdma.nccl_step:
    step: begin
  run_once: true
"""

RETURN = r"""
groups:
  description: The hosts that run together in the next round. None is left when the search has ended.
  returned: but for O(step=launch)
  type: list
  elements: list
checks:
  description: Each host's check C(nccl_tests), when the search has ended.
  returned: but for O(step=launch)
  type: dict
launches:
  description: For the first host of each group, the options of M(gpudirect.rdma.nccl_launch).
  returned: for O(step=launch)
  type: dict
"""
