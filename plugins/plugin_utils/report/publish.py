"""Shows a report in the terminal and writes its files."""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ansible import constants
from ansible.utils.display import Display

from . import page, terminal
from .document import Report
from .folder import write_file

# Indenting makes the JSON encoder several times slower.
_MOST_HOSTS_INDENTED = 100


def publish(report: Report, folder: Path, *, check_mode: bool) -> dict[str, Any]:
    """Return the `summary`, the `files` written, and the `failures` by host, for an action's result."""
    # Shown first, so that it is not lost with a folder that cannot be written.
    show("", *terminal.render(report))
    files = [] if check_mode else _write(report, folder)
    show(f"Report: {', '.join(map(str, files))}" if files else "Check mode writes no report.", "")
    failures = {name: failure for name, host in report["hosts"].items() if (failure := _failure(host))}
    return {"summary": report["summary"], "files": list(map(str, files)), "failures": failures}


def show(*lines: str, end: str = "\n") -> None:
    # Under a JSON callback a program is reading the output, and a table would corrupt it.
    if "json" not in str(constants.DEFAULT_STDOUT_CALLBACK):
        Display().display("\n".join(lines) + end)


def _write(report: Report, folder: Path) -> list[Path]:
    data, html = folder / "report.json", folder / "report.html"
    write_file(data, json.dumps(report, indent=1 if len(report["hosts"]) <= _MOST_HOSTS_INDENTED else None) + "\n")
    write_file(html, page.render(report))
    return [data, html]


def _failure(host: Mapping[str, Any]) -> str | None:
    if host["status"] == "failed":
        causes = dict.fromkeys(check["cause"] or check["id"] for check in host["checks"] if check["status"] == "fail")
        return f"The host failed: {', '.join(causes)}."
    return "The host was unreachable." if host["status"] == "unreachable" else None
