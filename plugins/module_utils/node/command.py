"""gpudirect-check: the checks of verify.yml on the host itself, with no Ansible and no network."""

from __future__ import annotations

import argparse
import json
import os
import socket
import sys
import textwrap
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timezone
from pathlib import Path
from typing import Any, NoReturn

from .. import metrics
from ..changes import Changes
from ..commands import Runner
from ..errors import HostError
from ..outcome import judge
from ..survey.host import NETWORK_PARTS, survey
from ..survey.tree import Tree
from ..verify import nic_firmware, suite
from ..verify.host import Host
from ..verify.wanted import Wanted
from . import guard, slurm
from .files import SETTINGS, STATE
from .programs import Programs

OK, WARNING, CRITICAL, UNKNOWN = range(4)
# slurmd kills its health check after a minute.
_PASSIVE_SECONDS, _PROOF_SECONDS = 45, 900
# The firmware tools take seconds for each card, and the fabric need not be asked for its cables every few minutes.
_PASSIVE_PARTS = ("roce_qos",)

Checks = list[dict[str, Any]]


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """argparse's own 2 would mean a broken host."""
        self.exit(UNKNOWN, f"UNKNOWN: {message}\n")


def _parser() -> _Parser:
    parser = _Parser(
        prog="gpudirect-check",
        description="Check this host's GPUDirect RDMA, and prove that data moves.",
        epilog="Exit codes: 0 sound, 1 the proof could not be tried, 2 a check failed, 3 nothing could be checked.",
    )
    parser.add_argument("--passive", action="store_true", help="only read, and make no GPU or NIC work")
    parser.add_argument("--json", action="store_true", help="print JSON in place of the table")
    parser.add_argument("--metrics", action="store_true", help="also write the file for node_exporter")
    parser.add_argument("--slurm", action="store_true", help="drain a failing node, and resume one that this drained")
    parser.add_argument("--wait", type=float, default=0, metavar="SECONDS", help="how long links may take to come up")
    parser.add_argument(
        "--timeout",
        type=float,
        metavar="SECONDS",
        help=f"give up after so long ({_PROOF_SECONDS}, or {_PASSIVE_SECONDS} if passive)",
    )
    parser.add_argument("--root", default="/", metavar="FOLDER", help="check a captured tree")
    return parser


def main(argv: Sequence[str]) -> int:
    parser = _parser()
    options = parser.parse_args(argv)
    # slurmd gives its HealthCheckProgram no arguments, and sets the node's name but no job.
    if not argv and "SLURMD_NODENAME" in os.environ and "SLURM_JOB_ID" not in os.environ:
        options.passive = options.slurm = True
    tree = Tree(options.root)
    if tree.live and os.geteuid():
        parser.error("It needs root.")
    try:
        settings = json.loads(tree.text(SETTINGS) or "")
        wanted = Wanted(dict(settings["plan"]), settings["strict"])
    except (ValueError, TypeError, KeyError):
        parser.error(f"{SETTINGS} is missing or damaged. Run site.yml with node_check_enabled=true.")
    state = tree.locate(STATE)
    state.mkdir(mode=0o700, parents=True, exist_ok=True)
    seconds = options.timeout or (_PASSIVE_SECONDS if options.passive else _PROOF_SECONDS) + options.wait
    lock = state / ("passive.lock" if options.passive else "proof.lock")
    checks = guard.within(seconds, lock, lambda held: _examine(tree, Runner(Programs(held)), wanted, options))
    entry = _entry(_with_last_proof(checks, state / "proof.json", options.passive))
    code = (
        CRITICAL if entry["status"] == "failed" else OK if options.passive or entry["status"] == "verified" else WARNING
    )
    sys.stdout.write((json.dumps(entry, indent=1) if options.json else _table(entry, code)) + "\n")
    return code if _tell(entry, tree, settings, options) else max(code, WARNING)


def _examine(tree: Tree, runner: Runner, wanted: Wanted, options: argparse.Namespace) -> Checks:
    def run(passive: bool) -> Checks:
        found = survey(tree, runner, network=_PASSIVE_PARTS if passive else NETWORK_PARTS, hashes=False)
        entries = [entry for entry in suite.READINGS + suite.PROOFS if not (passive and entry.id == nic_firmware.ID)]
        return [check.to_dict() for check in suite.run(Host(found, tree, runner, wanted, passive=passive), entries)]

    deadline = time.monotonic() + options.wait
    while time.monotonic() < deadline and any(check["status"] == "fail" for check in run(passive=True)):
        time.sleep(5)
    return run(options.passive)


def _with_last_proof(checks: Checks, path: Path, passive: bool) -> Checks:
    """Reading cannot see what a proof found, so its failure stands until that proof passes, or the host boots."""
    proofs, standing = {entry.id for entry in suite.PROOFS}, {}
    with suppress(OSError, ValueError):
        standing = json.loads(path.read_text())
    checks = [standing.get(check["id"], check) if check["status"] == "skip" else check for check in checks]
    if not passive:
        ran, said = {check["id"] for check in checks}, f" That was at {_now()}; `gpudirect-check` tries again."
        failures = {
            check["id"]: check for check in checks if check["status"] == "fail" and check["id"] in {*proofs, guard.ID}
        }
        kept = {
            name: check if check is standing.get(name) else check | {"summary": check["summary"] + said}
            for name, check in failures.items()
        }
        standing = {name: check for name, check in standing.items() if name not in ran and name != guard.ID} | kept
        Changes(check_mode=False).write(path, json.dumps(standing))
    return checks + [check for name, check in standing.items() if all(name != each["id"] for each in checks)]


def _now() -> str:
    return datetime.now(timezone.utc).isoformat(timespec="seconds")


def _entry(checks: Checks) -> dict[str, Any]:
    status, reason = judge(checks)
    return {
        "format": 1,
        "host": socket.gethostname(),
        "generated": _now(),
        "status": status,
        "reason": reason,
        "checks": checks,
    }


def _causes(entry: dict[str, Any]) -> str:
    return ", ".join(dict.fromkeys(check["cause"] for check in entry["checks"] if check["status"] == "fail"))


def _table(entry: dict[str, Any], code: int) -> str:
    """A monitor shows the first line."""
    reason = "No check failed. No data was moved." if (code, entry["status"]) == (OK, "unproven") else entry["reason"]
    lines = [f"{('OK', 'WARNING', 'CRITICAL')[code]}: {_causes(entry) or reason}"]
    for check in sorted(entry["checks"], key=lambda check: ("fail", "pass", "skip").index(check["status"])):
        notes = [f"{label}: {check[label.lower()]}" for label in ("Fix", "Warning") if check[label.lower()]]
        starts = [f"{check['status']:6}{check['id']:18}", *[" " * 24] * len(notes)]
        for start, text in zip(starts, [check["summary"], *notes]):
            lines += textwrap.wrap(text, 110, initial_indent=start, subsequent_indent=" " * 24, break_on_hyphens=False)
    return "\n".join(lines)


def _tell(entry: dict[str, Any], tree: Tree, settings: dict[str, Any], options: argparse.Namespace) -> bool:
    """Return whether all who should know do."""
    try:
        if options.slurm:
            node = os.environ.get("SLURMD_NODENAME") or settings.get("node") or entry["host"].partition(".")[0]
            slurm.follow(Runner(Programs()), tree, node, _causes(entry))
        if options.metrics:
            Changes(check_mode=False).write(tree.locate(settings["metrics"]), metrics.render({entry["host"]: entry}))
    except (HostError, OSError) as error:
        sys.stderr.write(f"gpudirect-check: {error} {getattr(error, 'output', '')}\n")
        return False
    return True
