"""Takes the fabric role's decisions on the controller. The documentation is in modules/fabric_step.py."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

from ansible.errors import AnsibleActionFail
from ansible.plugins.action import ActionBase

from ..module_utils.checks import Check
from ..module_utils.verify.packets import not_run
from ..plugin_utils.fabric import legs, members, schedule, signs, verdict
from ..plugin_utils.fabric import settings as names
from ..plugin_utils.fabric.describe import chosen_pairs, describe
from ..plugin_utils.fabric.model import Node
from ..plugin_utils.facts import from_facts, rebuild
from ..plugin_utils.inputs.findings import Findings
from ..plugin_utils.inputs.variables import Settings
from ..plugin_utils.report.names import some

_OPTIONS = {
    "step": {"type": "str", "required": True, "choices": ["describe", "pair", "prepare", "record", "judge"]},
    "round": {"type": "int", "default": 1},
    "back": {"type": "bool", "default": False},
}
_IDLE: dict[str, Any] = {"listen": [], "send": [], "transfers": {}}

Variables = Mapping[str, Any]


class ActionModule(ActionBase):
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: Any = None) -> dict[str, Any]:
        result: dict[str, Any] = super().run(tmp, task_vars)
        _validated, options = self.validate_argument_spec(_OPTIONS)
        return {**result, **getattr(self, f"_{options['step']}")(task_vars, options)}

    def _describe(self, task_vars: Variables, _options: Variables) -> dict[str, Any]:
        settings, name = self._settings(task_vars), task_vars["inventory_hostname"]
        survey = from_facts(task_vars["ansible_facts"]["gpudirect"])
        address = str(self._templar.template(task_vars.get("ansible_host", name)))
        node = describe(name, address, survey, task_vars["__fabric_perftest"]["abilities"], settings)
        return {"node": asdict(node)}

    def _pair(self, task_vars: Variables, options: Variables) -> dict[str, Any]:
        everyone = (task_vars["hostvars"][host] for host in task_vars["ansible_play_batch"])
        nodes = [_node(each) for each in everyone if _takes_part(each)]
        pairs = schedule.pair(nodes, options["round"])
        partners = {host: list(pair) for pair in pairs for host in pair}
        return {"partners": partners, "launcher": nodes[0].name, "busy": [node.name for node in nodes if node.busy]}

    def _prepare(self, task_vars: Variables, options: Variables) -> dict[str, Any]:
        host, hostvars = task_vars["inventory_hostname"], task_vars["hostvars"]
        pair = task_vars["__fabric_round"]["partners"][host]
        if options["back"] and pair[0] == pair[1]:
            return _IDLE
        sender, receiver = (_node(hostvars[name]) for name in (pair[::-1] if options["back"] else pair))
        return legs.orders(host, sender, receiver, options["round"])

    def _record(self, task_vars: Variables, _options: Variables) -> dict[str, Any]:
        node, orders, hostvars = _node(task_vars), task_vars["__fabric_orders"], task_vars["hostvars"]
        if orders["transfers"]:
            sent = hostvars[orders["sender"]].get("__fabric_sent", {})
            listening, heard = (
                hostvars[orders["receiver"]].get(f"__fabric_{name}", {}) for name in ("listening", "heard")
            )
            seen = {
                "sender": signs.rises(sent.get("counters_before", {}), sent.get("counters", {})),
                "receiver": signs.rises(listening.get("counters", {}), heard.get("counters", {})),
                "narrow": sent.get("narrow_paths", []),
            }
            done = legs.measured(orders, sent.get("outputs", {}), heard.get("outputs", {}), seen)
            node = replace(node, transfers=node.transfers + done)
        return {"node": asdict(node)}

    def _judge(self, task_vars: Variables, _options: Variables) -> dict[str, Any]:
        node, settings = _node(task_vars), self._settings(task_vars)
        survey = from_facts(task_vars["ansible_facts"]["gpudirect"])
        nccl = {"argv": settings[names.NCCL_COMMAND], **members.floor(node, settings)}
        checks, last = verdict.checks(node), task_vars["__fabric_round"]
        if isinstance(member := members.join(node, survey, checks, settings), Check):
            checks.append(member)
        # The user's command decides where it runs.
        if nccl["argv"] and last["busy"] and node.name == last["launcher"]:
            reason = f"fabric_nccl_command was not run, since it might reach {some(last['busy'])}, where jobs run."
            checks.append(not_run("nccl_tests", reason))
        return {
            "checks": [check.to_dict() for check in checks],
            "bandwidth": verdict.bandwidth(node),
            "pairs": [pair.to_dict() for pair in chosen_pairs(survey, settings)],
            "member": asdict(member) if isinstance(member, members.Member) else None,
            "nccl": nccl if nccl["argv"] and not last["busy"] else None,
        }

    def _settings(self, task_vars: Variables) -> Settings:
        findings = Findings()
        settings = Settings(findings)
        given = {each.name: self._templar.template(task_vars.get(each.name)) for each in names.VARIABLES}
        settings.load(names.VARIABLES, given)
        if findings.blockers:
            raise AnsibleActionFail(" ".join(blocker.message for blocker in findings.blockers))
        return settings


def _node(variables: Variables) -> Node:
    return rebuild(Node, variables["__fabric"]["node"])


def _takes_part(variables: Variables) -> bool:
    """A host whose task failed stays in the play, waiting for its rescue."""
    results = [variables.get(name, {}) for name in ("__fabric", "__fabric_listening", "__fabric_sent")]
    return "node" in results[0] and not any(result.get("failed") for result in results)
