"""Surveys a host. The documentation is in modules/host_facts.py."""

from __future__ import annotations

from typing import Any

from ansible.errors import AnsibleConnectionFailure

from ..module_utils.survey.host import NETWORK_PARTS
from ..plugin_utils.plan.registry import is_asked_about
from ..plugin_utils.report.failure import UNREACHABLE
from .host_checks import ActionModule as Surveying


class ActionModule(Surveying):
    def run(self, tmp: None = None, task_vars: Any = None) -> dict[str, Any]:
        self._task.args.setdefault("network", [role for role in NETWORK_PARTS if is_asked_about(role, task_vars)])
        try:
            return super().run(tmp, task_vars)
        except AnsibleConnectionFailure as error:
            if not self._task.args.get("fail_if_unreachable"):
                raise
            return {"failed": True, "cause": UNREACHABLE, "msg": str(error)}
