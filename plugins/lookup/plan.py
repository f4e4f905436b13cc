# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: plan
short_description: The plan of a surveyed host (internal)
description:
  - What M(gpudirect.rdma.plan) returns as C(plan). With it, one C(set_fact) both makes the plan and keeps it.
  - It shows the warnings that are new, but for V(all), which leaves them to M(gpudirect.rdma.show_plans).
author: The gpudirect.rdma maintainers (!UNKNOWN)
options:
  _terms:
    description: The roles that are about to run, V(all), or V(again) after a change by the roles that are running.
    type: list
    elements: str
  saved:
    description: Whether the plan is only for reading, and so may be of a captured tree.
    type: bool
    default: false
  answers:
    description: What the host said to an earlier plan's C(preflight), C(trial) and C(drift), under those names.
    type: dict
    default: {}
"""

EXAMPLES = r"""
- name: Plan
  ansible.builtin.set_fact:
    gpudirect_plan: "{{ lookup('gpudirect.rdma.plan', 'cuda') }}"
"""

RETURN = r"""
_raw:
  description: The plan.
  type: dict
"""

from typing import Any

from ansible.plugins.lookup import LookupBase

from ..plugin_utils.planning import plan_host, warn


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: Any = None, **options: Any) -> list[dict[str, Any]]:
        self.set_options(direct=options)
        roles, again = set(terms) - {"again"}, "again" in terms
        plan = plan_host(
            variables, self._templar, roles, saved=self.get_option("saved"), again=again, **self.get_option("answers")
        )
        if "all" not in roles:
            warn(variables["inventory_hostname"], plan, variables.get("gpudirect_plan", {}).get("warnings", ()))
        return [plan]
