"""Shows a report in the terminal and writes its files."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from ansible import constants
from ansible.errors import AnsibleActionFail
from ansible.utils.display import Display

from ..inputs.findings import Findings
from ..inputs.variables import FAIL_ON, Settings
from . import terminal
from .document import Report
from .files import write


def publish(report: Report, folder: Path, *, check_mode: bool, fail_on: Collection[str] = ()) -> dict[str, Any]:
    """Return the `summary`, the `files` written, and the `failures` by host, for an action's result."""
    # Shown first, so that it is not lost with a folder that cannot be written.
    show("", *terminal.render(report))
    files = [] if check_mode else write(report, folder)
    show(f"Report: {', '.join(map(str, files))}" if files else "Check mode writes no report.", "")
    # Check mode proves nothing, on any host.
    also = set(fail_on) - ({"unproven"} if check_mode else set())
    failures = {name: failure for name, host in report["hosts"].items() if (failure := _failure(host, also))}
    return {"summary": report["summary"], "files": list(map(str, files)), "failures": failures}


def show(*lines: str, end: str = "\n") -> None:
    # Under a JSON callback a program is reading the output, and a table would corrupt it.
    if "json" not in str(constants.DEFAULT_STDOUT_CALLBACK):
        Display().display("\n".join(lines) + end)


def statuses_to_fail(given: Any) -> tuple[str, ...]:
    findings = Findings()
    settings = Settings(findings)
    settings.load([FAIL_ON], {FAIL_ON.name: given})
    if findings.blockers:
        raise AnsibleActionFail(findings.blockers[0].message)
    return settings[FAIL_ON]


def _failure(host: Mapping[str, Any], also: Collection[str]) -> str | None:
    if host["status"] == "failed":
        causes = dict.fromkeys(check["cause"] or check["id"] for check in host["checks"] if check["status"] == "fail")
        return f"The host failed: {', '.join(causes)}."
    if host["status"] == "unreachable":
        return "The host was unreachable."
    return f"The host is {host['status']}, which is in {FAIL_ON.name}." if host["status"] in also else None
