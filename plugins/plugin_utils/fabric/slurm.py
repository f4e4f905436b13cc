"""Slurm's topology.conf, from the map of leaves, and its blocks from the NVLink domains."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from ...module_utils.results.checks import Check
from ..plan.stack.service import NODE_NAME
from ..report.folder import write_file
from ..report.names import natural, ranges
from . import leaves
from .domains import Domains
from .model import ACROSS_LEAVES, Node
from .routes import Routes
from .switches import Switches, leaf_guids

# A switch of the file, and the GUIDs of the real switches at and around it.
Branch = tuple[str, set[str]]


@dataclass(frozen=True)
class Topology:
    name: str
    plugin: str
    lines: list[str]
    # Why it may not describe the whole cluster.
    gaps: list[str]

    def write(self, folder: Path, when: str) -> str:
        """Return a line for the terminal. Slurm takes a file that lacks hosts, so such a file gets no active line."""
        partial = folder / f"{self.name}.partial"
        if self.gaps:
            head = ["INCOMPLETE, so every line is a comment. Do not give this file to Slurm.", *self.gaps]
            write_file(partial, "".join(f"{_comment(line)}\n" for line in (*head, *self.lines)))
            return f"Slurm's {self.name} was not written. {' '.join(self.gaps)} What is known is in {partial}."
        head = [_comment(f"Written by gpudirect.rdma at {when}. It needs TopologyPlugin={self.plugin} in slurm.conf.")]
        write_file(folder / self.name, "".join(f"{line}\n" for line in (*head, *self.lines)))
        partial.unlink(missing_ok=True)
        return f"Slurm's {self.plugin}: {folder / self.name}"


def tree(inventory: Sequence[str], nodes: Sequence[Node], switches: Switches) -> Topology | None:
    """The leaves that have the same hosts are one switch, since Slurm expects a host under one leaf."""
    placed = [node for node in nodes if not node.ruled_out]
    if not (units := leaves.units(placed)):
        return None
    gaps = _gaps(inventory, nodes, placed)
    if unknown := [node.name for node in placed if not node.cables]:
        gaps.append(f"The leaves of {ranges(unknown)} are unknown.")
    lines = _left_out([node.name for node in nodes if node.ruled_out], "a GPU or an RDMA NIC")
    infiniband: list[Branch] = []
    ethernet = []
    for number, unit in enumerate(units, 1):
        name = f"leaf{number}"
        real = sorted({leaf for node in unit for leaf in node.leaves}, key=natural)
        lines += [_comment(", ".join(real)), f"SwitchName={name} Nodes={_names(unit)}"]
        if guids := leaf_guids(unit):
            infiniband.append((name, guids))
        else:
            ethernet.append(name)
    names, unmapped = (f"spine{number}" for number in count(1)), [ethernet]
    if all(guids & switches.guids for _name, guids in infiniband):
        lines += _tiers(infiniband, switches, names)
    else:
        unmapped.append([name for name, _guids in infiniband])
    guessed = [_parent(next(names), children) for children in unmapped if len(children) > 1]
    if guessed:
        lines += ["# The real switches above these leaves are unknown.", *guessed]
        if Routes(nodes, ACROSS_LEAVES).apart:
            gaps.append("Some leaves do not reach each other, so they may not be one cluster.")
    return Topology("topology.conf", "topology/tree", lines, gaps)


def blocks(
    inventory: Sequence[str], nodes: Sequence[Node], domains: Domains, checks: Mapping[str, Check]
) -> Topology | None:
    """`checks` are those of the hosts' NVLink domains."""
    if not domains.hosts:
        return None
    named = {node.name: node for node in nodes}
    gaps = _gaps(inventory, nodes, [node for node in nodes if domains.of(node.name)])
    if unsure := [host for host, check in checks.items() if check.status != "pass" and check.applies is not False]:
        gaps.append(f"The NVLink domain of {ranges(unsure)} is split or unknown.")
    lines = _left_out([node.name for node in nodes if not domains.of(node.name)], "an NVLink domain")
    for number, (domain, hosts) in enumerate(domains.hosts.items(), 1):
        lines += [_comment(domain), f"BlockName=block{number} Nodes={_names([named[host] for host in hosts])}"]
    return Topology("topology.block.conf", "topology/block", lines, gaps)


def _gaps(inventory: Sequence[str], nodes: Sequence[Node], placed: Sequence[Node]) -> list[str]:
    gaps = []
    if missing := set(inventory) - {node.name for node in nodes}:
        gaps.append(f"The run did not read {ranges(missing)}.")
    uses = Counter(node.slurm_name for node in placed)
    if nameless := [node.name for node in placed if not node.slurm_name or uses[node.slurm_name] > 1]:
        gaps.append(f"Set {NODE_NAME.name} for {ranges(nameless)}, since the inventory gives no unique name for Slurm.")
    return gaps


def _tiers(branches: list[Branch], switches: Switches, names: Iterator[str]) -> Iterator[str]:
    """Each branch grows by one hop at a time, and those that meet get a parent. Separate subnets never meet."""
    while len(branches) > 1:
        grown = [(name, switches.around(reach)) for name, reach in branches]
        groups = _overlapping(grown)
        if grown == branches and len(groups) == len(branches):
            return
        branches = []
        for children, reach in groups:
            # `names` is endless, so the default of `next` is never used.
            branches.append((next(names, "") if len(children) > 1 else children[0], reach))
            if len(children) > 1:
                yield _parent(branches[-1][0], children)


def _overlapping(branches: list[Branch]) -> list[tuple[list[str], set[str]]]:
    groups: list[tuple[list[str], set[str]]] = []
    for name, reach in branches:
        children, joint = [name], set(reach)
        for group in [each for each in groups if not each[1].isdisjoint(reach)]:
            groups.remove(group)
            children += group[0]
            joint |= group[1]
        groups.append((children, joint))
    return groups


def _parent(name: str, children: Sequence[str]) -> str:
    return f"SwitchName={name} Switches={','.join(sorted(children, key=natural))}"


def _names(nodes: Sequence[Node]) -> str:
    return ",".join(sorted((node.slurm_name or node.name for node in nodes), key=natural))


def _left_out(hosts: Sequence[str], lack: str) -> list[str]:
    return [_comment(f"Left out, for lack of {lack}: {ranges(hosts)}")] if hosts else []


def _comment(text: str) -> str:
    """A switch's name is anybody's text, and a backslash at the end of a line would swallow the next one."""
    return "# " + re.sub(r"[^ -\[\]-~]", "?", text.removeprefix("# "))
