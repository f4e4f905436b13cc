"""Surveys a host. The documentation is in modules/host_facts.py."""

from __future__ import annotations

from typing import Any

from ansible.errors import AnsibleConnectionFailure

from ..plugin_utils.report.failure import UNREACHABLE
from .host_checks import ActionModule as Surveying


class ActionModule(Surveying):
    def run(self, tmp: None = None, task_vars: Any = None) -> dict[str, Any]:
        try:
            return super().run(tmp, task_vars)
        except AnsibleConnectionFailure as error:
            if not self._task.args.get("fail_if_unreachable"):
                raise
            return {"failed": True, "cause": UNREACHABLE, "msg": str(error)}
