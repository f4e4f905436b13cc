"""Hands a step to the host's own package back end. The documentation is in modules/package_step.py."""

from __future__ import annotations

from typing import Any

from ..plugin_utils.host_step import HostStep
from ..plugin_utils.plan.platforms import supported


class ActionModule(HostStep):
    gets_secrets = True

    def call(self, task_vars: Any) -> tuple[str | None, dict[str, Any]]:
        system, options = task_vars["ansible_facts"]["gpudirect"]["system"], self.arguments()
        step = options.pop("step")
        module, arguments = supported.family_of(system["os_id"], system["os_version"]).packages.call(step, options)
        return f"gpudirect.rdma.{module}", arguments
