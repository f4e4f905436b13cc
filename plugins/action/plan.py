"""Plans a host on the controller. The documentation is in modules/plan.py."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from ansible.errors import AnsibleActionFail
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..module_utils.survey.facts import from_facts
from ..module_utils.survey.model import Survey
from ..module_utils.survey.tree import Tree
from ..plugin_utils.plan.context import Run
from ..plugin_utils.plan.planner import COMPONENTS, make_plan, variable_names
from ..plugin_utils.plan.summary import summarise
from ..plugin_utils.report.folder import host_file, report_dir, write_file

_OPTIONS = {
    "roles": {"type": "list", "elements": "str", "choices": ["all", *COMPONENTS], "default": ["all"]},
    "preflight": {"type": "dict"},
    "trial": {"type": "dict"},
    "save": {"type": "bool", "default": False},
}


class ActionModule(ActionBase):
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: Any = None) -> dict[str, Any]:
        result: dict[str, Any] = super().run(tmp, task_vars)
        _validated, options = self.validate_argument_spec(_OPTIONS)
        facts = task_vars.get("ansible_facts", {}).get("gpudirect")
        if facts is None:
            raise AnsibleActionFail("The host has not been surveyed. Run gpudirect.rdma.host_facts first.")
        survey, earlier = from_facts(facts), task_vars.get("gpudirect_plan") or {}
        roles = frozenset(options["roles"])
        if "all" in roles:
            roles = frozenset(COMPONENTS) - frozenset(task_vars.get("ansible_skip_tags", ()))
        staged = roles | frozenset(earlier.get("staged", ()))
        applied, turn = bool(roles) and not options["save"], task_vars.get("__rollout_turn")
        run = Run(roles, staged, self._is_controller(survey), applied, options["preflight"], turn, options["trial"])
        plan = make_plan(survey, self._variables(task_vars), run)
        for warning in plan["warnings"]:
            Display().warning(f"{task_vars['inventory_hostname']}: {warning['message']}")
        if options["save"]:
            folder = report_dir(self._templar.template(task_vars.get("gpudirect_report_dir")))
            path = host_file(folder, task_vars["inventory_hostname"], ".plan.json")
            write_file(path, json.dumps(plan, indent=2) + "\n")
        return {**result, "plan": plan, "summary": summarise(plan)}

    def _variables(self, task_vars: Mapping[str, Any]) -> dict[str, Any]:
        """Ours, templated. The rest count only by their names, and need not be fit to template."""
        ours = {name: self._templar.template(task_vars[name]) for name in variable_names() if name in task_vars}
        return dict.fromkeys(task_vars) | ours

    def _is_controller(self, survey: Survey) -> bool:
        """The boot ID also catches SSH to this same machine, and a controller in a container on the host."""
        same_kernel = survey.system.boot_id and survey.system.boot_id == Tree().text("/proc/sys/kernel/random/boot_id")
        return survey.live and bool(same_kernel or self._connection.transport == "local")
