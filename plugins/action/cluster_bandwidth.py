"""Moves data between the GPUs of a cluster's nodes. The documentation is in modules/cluster_bandwidth.py."""

from __future__ import annotations

from typing import Any

from ansible.plugins.action import ActionBase

from ..plugin_utils.cluster.api.connection import Connection, PodRunner
from ..plugin_utils.cluster.api.survey import ClusterError
from ..plugin_utils.cluster.proof import Proof
from ..plugin_utils.cluster.verify import results, waiting
from ..plugin_utils.report.publish import show

_OPTIONS = {
    "test": {"type": "dict", "required": True},
    "connection": {"type": "dict", "required": True},
    "timeout": {"type": "int", "required": True},
}


class ActionModule(ActionBase):
    _requires_connection = False
    _supports_check_mode = False

    def run(self, tmp: None = None, task_vars: Any = None) -> dict[str, Any]:
        result: dict[str, Any] = super().run(tmp, task_vars)
        _validated, options = self.validate_argument_spec(_OPTIONS)
        api = PodRunner(Connection(**options["connection"]))
        try:
            verdict = Proof(api, options["test"], options["timeout"], show).run()
        except ClusterError as error:
            return {**result, "failed": True, "msg": str(error), "cause": error.cause}
        result["nodes"] = results.record(verdict, "bandwidth")
        return result if verdict.met else {**result, "failed": True, "msg": waiting.describe(verdict)}
