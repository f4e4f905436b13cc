#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: package_step
short_description: Hand a step to the host's own package back end (internal)
version_added: 0.2.0
description:
  - Chooses by the survey between the C(apt_*) modules and M(gpudirect.rdma.dnf_packages).
  - Every other option is passed on.
author: The gpudirect.rdma maintainers (!UNKNOWN)
options:
  step:
    description: What to do.
    type: str
    required: true
    choices: [preflight, trial, repositories, transaction, rollback]
attributes:
  check_mode:
    description: As the module that it calls.
    support: full
  diff_mode:
    description: As the module that it calls.
    support: full
"""

EXAMPLES = r"""
- name: Remove the packages that the collection brought
  gpudirect.rdma.package_step:
    step: transaction
    take_back: true
"""

RETURN = r"""
cause:
  description: The identifier of the likeliest cause. C(fix) and C(evidence) come with it.
  returned: failure
  type: str
"""
