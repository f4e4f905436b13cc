#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: write_lock
short_description: Write the exact stack of the play's hosts as variables (internal)
version_added: 0.2.0
description: It reads each host's survey on the controller. Run it with C(run_once), as C(lock.yml) does.
author: The gpudirect.rdma maintainers (!UNKNOWN)
options:
  dest:
    description: The folder on the controller, or C(reports).
    type: path
extends_documentation_fragment:
  - gpudirect.rdma.read_only
"""

EXAMPLES = r"""
- name: Write the lock
  gpudirect.rdma.write_lock:
  run_once: true
"""

RETURN = r"""
locks:
  description: Each file, with the hosts that it is of.
  returned: success
  type: dict
refused:
  description: Each host that cannot be locked, with the reason.
  returned: success
  type: dict
"""
