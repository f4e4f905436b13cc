"""Writes the bundle for the hosts of the play, on the controller."""

from __future__ import annotations

import os
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from ..module_utils.base.errors import HostError, explain
from ..module_utils.model.host import Survey
from ..plugin_utils import inventory
from ..plugin_utils.bundle import clusters, targets, writing
from ..plugin_utils.cluster import planner as cluster
from ..plugin_utils.controller_step import ControllerStep, Result
from ..plugin_utils.facts import from_facts, plain
from ..plugin_utils.inputs.bundle import BUNDLE
from ..plugin_utils.inputs.results import REPORT_DIR, ROOT
from ..plugin_utils.plan.planner import variable_names
from ..plugin_utils.report.folder import host_file, report_dir
from ..plugin_utils.screen import show

_captured = cache(targets.captured)


class ActionModule(ControllerStep):
    steps = ("write",)

    def write(self) -> Result:
        try:
            settings = self.settings((BUNDLE, targets.PRUNE))
            folder = Path(settings[BUNDLE] or "bundle").absolute()
            hosts, given = self._hosts(folder), self.given(*cluster.NAMES)
            lists = clusters.lists(given) if clusters.is_asked_for(given) or not hosts else {}
            request = writing.Request(folder, hosts, lists, settings[targets.PRUNE], self._task.check_mode)
            return {"changed": writing.write(request, show), "path": str(folder)}
        except HostError as error:
            return {"failed": True, "msg": explain(error)["msg"]}
        except OSError as error:
            return {"failed": True, "msg": f"The bundle cannot be written: {error}. What has arrived is kept."}

    def _hosts(self, folder: Path) -> dict[str, targets.Target | HostError]:
        """With no inventory the play has the controller alone, which is a host only if variables describe one."""
        names = list(map(str, self.task_vars["ansible_play_hosts_all"]))
        if not (self.task_vars["groups"]["all"] or self.given(targets.OS.name, ROOT.name, "gpudirect_target_gpu")):
            return {}
        read = [*variable_names(), *(each.name for each in (*targets.VARIABLES, ROOT, REPORT_DIR))]
        variables = dict(inventory.variables_of(names, read, (), self._task, self._templar))
        hosts: dict[str, targets.Target | HostError] = {}
        for name in names:
            try:
                if name not in variables:
                    raise HostError("One of its variables cannot be worked out. plan.yml says which.")
                given = variables[name] | {BUNDLE.name: str(folder)}
                hosts[name] = targets.Target(self._survey(name, given), given)
            except HostError as error:
                hosts[name] = error
        return hosts

    def _survey(self, name: str, given: Mapping[str, Any]) -> Survey:
        if described := targets.described(given):
            return described
        if (root := str(given.get(ROOT.name, "/"))) != "/":
            return _captured(os.path.abspath(os.path.expanduser(root)))
        own = self.variables_of(name)
        if own.get("__bundle_surveyed") and "gpudirect" in own.get("ansible_facts", {}):
            return from_facts(plain(own["ansible_facts"]["gpudirect"]))
        if (capture := host_file(report_dir(given.get(REPORT_DIR.name)), name, ".capture.tar.gz")).is_file():
            show(f"{name} could not be surveyed, so it is planned from {capture}.", end="")
            return _captured(str(capture))
        raise HostError(
            f"It could not be surveyed. Put what capture.yml saves of it in {capture.parent}, name a capture of a like "
            f"host in {ROOT.name}, or describe it with {targets.OS.name} and gpudirect_target_gpu."
        )
