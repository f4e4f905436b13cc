"""Plans a host on the controller. The documentation is in modules/plan.py."""

from __future__ import annotations

from typing import Any

from ansible.plugins.action import ActionBase

from ..plugin_utils.plan.registry import COMPONENTS
from ..plugin_utils.plan.summary import summarise
from ..plugin_utils.planning import plan_host, save, warn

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
        host, saved = task_vars["inventory_hostname"], options.pop("save")
        plan = plan_host(task_vars, self._templar, saved=saved, **options)
        warn(host, plan)
        if saved:
            save(plan, host, self._templar)
        return {**result, "plan": plan, "summary": summarise(plan)}
