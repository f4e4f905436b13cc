#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: explain_failure
short_description: Describe the failure that a rescue is handling
version_added: 0.1.0
description:
  - Turns the failed task's result into failed checks, each with a cause, its evidence and a fix.
  - A cause that the task named is kept. Any other output is diagnosed, unless the task has C(no_log).
  - It runs on the controller, and only in a C(rescue) section.
author: The gpudirect.rdma maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpudirect.rdma.read_only
"""

EXAMPLES = r"""
- name: Load nvidia-peermem, or say why it does not load
  block:
    - name: Load nvidia-peermem
      ansible.builtin.command: modprobe nvidia-peermem
  rescue:
    - name: Explain the failure
      gpudirect.rdma.explain_failure:
      register: failure
"""

RETURN = r"""
checks:
  description: One failed check for each blocker or failed loop item, or else one for the task.
  returned: success
  type: list
  elements: dict
  sample: [{id: run, status: fail, summary: '"Load it" failed.', cause: peermem_stub, evidence: "...", fix: "..."}]
lost:
  description: Why the host does not answer, if that was the failure. Then there is no check.
  returned: success
  type: str
"""
