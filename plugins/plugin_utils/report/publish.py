"""Writes a report's files, and says which hosts fail the run and what the terminal shows."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleActionFail

from ...module_utils.results import acceptance
from ..inputs.variables import FAIL_ON, Settings
from ..screen import show
from . import files, record, stored, terminal
from .document import Report


def publish(
    report: Report, folder: Path, *, check_mode: bool, fail_on: Collection[str] | None = None
) -> dict[str, Any]:
    """Return the `summary`, the `files` written, the `failures` by host, and the `lines` for the terminal.

    Every host that is not done is a failure, unless `fail_on` names the statuses that are.
    """
    accepting, whole, kept = report["playbook"] == acceptance.PLAYBOOK, report, None
    try:
        if not check_mode:
            whole = files.write(report, folder)
            kept = str(record.write(whole, folder)) if accepting else None
    except Exception:
        # The run's own results are not lost with a folder that cannot be written.
        show("", *terminal.render(whole))
        raise
    failures = _not_accepted(whole) if accepting else _not_done(report, whole, check_mode, fail_on)
    where = f"Report: {folder / files.PAGE} (and {stored.DATA})"
    return {
        "summary": whole["summary"],
        "files": [] if check_mode else list(map(str, files.paths(folder))),
        "failures": failures,
        "lines": [
            *terminal.render(whole, failures),
            "Check mode writes no report." if check_mode else where,
            *([f"Record: {kept}"] if kept else []),
        ],
        **({"record": kept} if accepting else {}),
    }


def _not_done(run: Report, whole: Report, check_mode: bool, fail_on: Collection[str] | None) -> dict[str, str]:
    """`whole` is the run with the results that stand from earlier ones."""
    if check_mode and fail_on is not None:
        # Check mode proves nothing, on any host.
        fail_on = set(fail_on) - {"unproven"}
    # A host that is done in spite of a failure that stands is judged by this run alone.
    judged = {name: run["hosts"][name] if host["done"] else host for name, host in whole["hosts"].items()}
    return {name: failure for name, host in judged.items() if (failure := _failure(host, fail_on))}


def _not_accepted(report: Report) -> dict[str, str]:
    """No variable lets a host pass that is not accepted."""
    return {
        name: f"The host is not accepted. {terminal.printable(host['acceptance']['objections'][0])}"
        for name, host in report["hosts"].items()
        if not host["acceptance"]["accepted"]
    }


def statuses_to_fail(given: Any) -> tuple[str, ...] | None:
    """None if the user names none."""
    settings = Settings.read([FAIL_ON], {FAIL_ON.name: given}, AnsibleActionFail)
    return settings[FAIL_ON] if settings.named(FAIL_ON) else None


def _failure(host: Mapping[str, Any], fail_on: Collection[str] | None) -> str | None:
    if host["status"] == "failed":
        causes = dict.fromkeys(check["cause"] or check["id"] for check in host["checks"] if check["status"] == "fail")
        return f"The host failed: {', '.join(causes)}."
    if host["status"] == "unreachable":
        return "The host was unreachable."
    if fail_on is not None:
        return f"The host is {host['status']}, which {FAIL_ON.name} lists." if host["status"] in fail_on else None
    return None if host["done"] else f"The host is {host['status']}. {terminal.printable(host['reason'])}"
