"""Runs the bandwidth test: all pairs of nodes at once, each way in turn, and then the doubtful with the sound."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ...module_utils.checks import Check, passed, skipped
from ..report.names import some
from .api.connection import PodRunner
from .api.jobs import OUR_TEST
from .api.objects import Object, merge
from .verify import waiting
from .verify.bandwidth import CHECK
from .verify.verdict import Verdict

_SCRIPT = Path(__file__).parents[3] / "roles/bandwidth_test/files/rails.sh"
_MOST_ROUNDS = 3

Pair = tuple[str, str]


@dataclass
class Proof:
    api: PodRunner
    # The plan's.
    test: Mapping[str, Any]
    timeout: float
    progress: Callable[[str], None]
    # By sender and receiver, in the order in which they ran.
    _results: dict[Pair, Check] = field(default_factory=dict)
    _met: dict[str, list[str]] = field(default_factory=dict)
    _script: str = field(default_factory=_SCRIPT.read_text)

    def run(self) -> Verdict:
        try:
            for _round in range(_MOST_ROUNDS):
                pairs = [pair for group in self._groups() for pair in self._pairs(group)]
                for transfers in (pairs, [(other, one) for one, other in pairs]) if pairs else ():
                    if not (verdict := self._clear()).met:
                        return verdict
                    self._transfer(transfers)
        finally:
            self.api.delete_pods(self.test["namespace"], OUR_TEST)
        checks = {node: self._verdict_on(node) for node in self.test["pods"]}
        checks |= {node: skipped(CHECK, f"No data was moved. {why}") for node, why in self.test["left_out"].items()}
        return Verdict({node: [check] for node, check in checks.items()})

    def _groups(self) -> list[list[str]]:
        """Nodes with the same rails, and among those the like ones side by side."""
        groups: dict[str, list[str]] = {}
        containers = {node: pod["spec"]["containers"][0] for node, pod in self.test["pods"].items()}
        for node in sorted(containers, key=lambda node: sorted(containers[node]["resources"]["limits"].items())):
            rails = next(entry["value"] for entry in containers[node]["env"] if entry["name"] == "RAILS")
            groups.setdefault(rails, []).append(node)
        return list(groups.values())

    def _partners(self, node: str) -> list[str]:
        return self._met.get(node, [])

    def _passed(self, node: str, partner: str) -> bool:
        return all(self._results[pair].status == "pass" for pair in ((node, partner), (partner, node)))

    def _sound(self, node: str) -> bool:
        return any(self._passed(node, partner) for partner in self._partners(node))

    def _pairs(self, group: list[str]) -> Iterator[Pair]:
        if not any(map(self._partners, group)):
            yield from zip(group[::2], group[1::2], strict=False)
            return
        # With no sound node, another partner may yet show one.
        doubtful = [node for node in group if not self._sound(node) and not any(map(self._sound, self._partners(node)))]
        free = sorted(group, key=lambda node: not self._sound(node))
        for node in sorted(doubtful, key=lambda node: bool(self._partners(node))):
            options = [each for each in free if each not in (node, *self._partners(node))]
            if node in free and options:
                free.remove(node)
                free.remove(options[0])
                yield node, options[0]

    def _clear(self) -> Verdict:
        """Also of an interrupted run's pods. Those that have not gone still hold their GPUs."""
        self.api.delete_pods(self.test["namespace"], OUR_TEST)
        return self._wait("bandwidth_cleared")

    def _transfer(self, pairs: list[Pair]) -> None:
        self.progress(f"Moving data from {some([' to '.join(pair) for pair in pairs])}, 10 seconds on each rail ...")
        names = {
            sender: [f"gpudirect-bandwidth-{end}-{number}" for end in ("server", "client")]
            for number, (sender, _receiver) in enumerate(pairs)
        }
        for sender, receiver in pairs:
            self.api.create(self._pod(receiver, names[sender][0]))
        found = self._checks("bandwidth_server", names)
        started = {sender: names[sender] for sender in names if found[sender].status == "pass"}
        for sender in started:
            self.api.create(self._pod(sender, names[sender][1], found[sender].evidence))
        found |= self._checks("bandwidth", started, min_gbps=self.test["min_gbps"])
        for sender, receiver in pairs:
            self._results[sender, receiver] = found[sender]
            self._met.setdefault(sender, []).append(receiver)

    def _pod(self, node: str, name: str, *server: str) -> Object:
        pod = self.test["pods"][node]
        container = {**pod["spec"]["containers"][0], "command": ["sh", "-c", self._script, "rails.sh", *server]}
        return merge(pod, {"metadata": {"name": name}, "spec": {"containers": [container]}})

    def _wait(self, judge: str, **arguments: Any) -> Verdict:
        goal = {"judge": judge, "arguments": {"namespace": self.test["namespace"], **arguments}}
        return waiting.wait(self.api, goal, self.timeout, self.progress)

    def _checks(self, judge: str, transfers: dict[str, list[str]], **arguments: Any) -> dict[str, Check]:
        """A cluster that could not be read fails every transfer."""
        verdict = self._wait(judge, transfers=transfers, **arguments)
        return {node: (verdict.checks.get(node) or [next(verdict.failures())[1]])[0] for node in transfers}

    def _verdict_on(self, node: str) -> Check:
        partners = self._partners(node)
        if not partners:
            return skipped(CHECK, "No data was moved. No other idle node has the same rails.")
        partner = max(partners, key=lambda each: (self._passed(node, each), self._sound(each)))
        sent, received = self._results[node, partner], self._results[partner, node]
        if self._passed(node, partner):
            summary = f"GPU memory to {partner}'s: {sent.summary}. From it: {received.summary}."
            return passed(CHECK, summary, evidence=sent.evidence)
        way, check = (f"To {partner}", sent) if sent.status == "fail" else (f"From {partner}", received)
        blame = f"{partner} passed with another node." if self._sound(partner) else "Either node may be at fault."
        return replace(check, id=CHECK, summary=f"{way}: {check.summary} {blame}")
