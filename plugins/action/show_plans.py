"""Shows the hosts' plans. The documentation is in modules/show_plans.py."""

from __future__ import annotations

from typing import Any

from ansible.plugins.action import ActionBase

from ..plugin_utils.facts import plain
from ..plugin_utils.planning import save
from ..plugin_utils.report import plans
from ..plugin_utils.report.publish import show


class ActionModule(ActionBase):
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: Any = None) -> dict[str, Any]:
        result: dict[str, Any] = super().run(tmp, task_vars)
        _validated, options = self.validate_argument_spec({"save": {"type": "bool", "default": False}})
        failed = set(task_vars["ansible_play_hosts_all"]) - set(task_vars["ansible_play_hosts"])
        found: dict[str, Any] = {}
        for name in map(str, (*task_vars["ansible_play_batch"], *failed)):
            # Raw, because looking a variable up would template the text that it holds.
            variables = task_vars["hostvars"].raw_get(name)
            plan = plain(variables.get("gpudirect_plan"))
            found[name] = None if name in failed or "ansible_failed_result" in variables else plan
            if plan and options["save"]:
                save(plan, name, self._templar.copy_with_new_env(available_variables={**task_vars, **variables}))
        show("", *plans.render(found))
        return result
