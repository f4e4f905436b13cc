"""Describes the failure that a rescue is handling. The documentation is in modules/explain_failure.py."""

from __future__ import annotations

from typing import Any

from ansible.errors import AnsibleActionFail
from ansible.plugins.action import ActionBase

from ..plugin_utils.report.failure import UNREACHABLE, failed_checks


class ActionModule(ActionBase):
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: Any = None) -> dict[str, Any]:
        result: dict[str, Any] = super().run(tmp, task_vars)
        self.validate_argument_spec({})
        # Read here and not passed as options, which would template the text that they hold.
        failure, task = task_vars.get("ansible_failed_result"), task_vars.get("ansible_failed_task")
        if failure is None:
            raise AnsibleActionFail("No task has failed. Use explain_failure in a rescue section.")
        for each in (failure, *failure.get("blockers", ())):
            if UNREACHABLE in (each.get("cause"), each.get("id")):
                return {**result, "checks": [], "lost": each.get("msg") or each["message"]}
        if failure.get("_ansible_no_log") or task.get("no_log"):
            failure = {"msg": "its output is hidden by no_log."}
        checks = failed_checks(failure, str(task.get("name") or task.get("action")))
        return {**result, "checks": [check.to_dict() for check in checks], "lost": ""}
