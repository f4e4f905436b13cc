"""Shows a report in the terminal and writes its files."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ansible import constants
from ansible.utils.display import Display

from . import terminal
from .document import Report
from .files import write


def publish(report: Report, folder: Path, *, check_mode: bool) -> dict[str, Any]:
    """Return the `summary`, the `files` written, and the `failures` by host, for an action's result."""
    # Shown first, so that it is not lost with a folder that cannot be written.
    show("", *terminal.render(report))
    files = [] if check_mode else write(report, folder)
    show(f"Report: {', '.join(map(str, files))}" if files else "Check mode writes no report.", "")
    failures = {name: failure for name, host in report["hosts"].items() if (failure := _failure(host))}
    return {"summary": report["summary"], "files": list(map(str, files)), "failures": failures}


def show(*lines: str, end: str = "\n") -> None:
    # Under a JSON callback a program is reading the output, and a table would corrupt it.
    if "json" not in str(constants.DEFAULT_STDOUT_CALLBACK):
        Display().display("\n".join(lines) + end)


def _failure(host: Mapping[str, Any]) -> str | None:
    if host["status"] == "failed":
        causes = dict.fromkeys(check["cause"] or check["id"] for check in host["checks"] if check["status"] == "fail")
        return f"The host failed: {', '.join(causes)}."
    return "The host was unreachable." if host["status"] == "unreachable" else None
