"""Writes the lock of the play's hosts. The documentation is in modules/write_lock.py."""

from __future__ import annotations

from typing import Any

from ansible.plugins.action import ActionBase

from ..plugin_utils.facts import from_facts, plain
from ..plugin_utils.plan import lock
from ..plugin_utils.report import locks
from ..plugin_utils.report.folder import report_dir
from ..plugin_utils.report.publish import show


class ActionModule(ActionBase):
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: Any = None) -> dict[str, Any]:
        result: dict[str, Any] = super().run(tmp, task_vars)
        _validated, options = self.validate_argument_spec({"dest": {"type": "raw"}})
        folder, read = report_dir(options["dest"]), {}
        for name in map(str, task_vars["ansible_play_hosts"]):
            # Raw, because looking a variable up would template the text that it holds.
            survey = from_facts(plain(task_vars["hostvars"].raw_get(name)["ansible_facts"]["gpudirect"]))
            read[name] = lock.of(survey, {"cuda_version": task_vars["hostvars"][name].get("cuda_version")})
        if found := locks.kinds(read):
            if not self._task.check_mode:
                locks.write(found, folder)
            show("", *locks.render(found, folder), *["Check mode writes no lock."] * self._task.check_mode)
        refused = {name: each.refusal for name, each in read.items() if each.refusal}
        return {
            **result,
            "locks": {str(folder / file): names for file, (names, _lock) in found.items()},
            "refused": refused,
        }
