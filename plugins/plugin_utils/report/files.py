"""The report's files. report.json is of the last run to begin or end. The page and the metrics are of every host."""

from __future__ import annotations

import fcntl
import json
import os
from contextlib import ExitStack, suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from ...module_utils import metrics
from . import history, page
from .document import FORMAT, Report, blank_entry, of_hosts, summarise
from .folder import unwritable, write_file

DATA, PAGE, METRICS, OTHERS = "report.json", "report.html", "report.prom", "report.others.json"
# Indenting makes the JSON encoder several times slower.
_MOST_HOSTS_INDENTED = 100


def write(report: Report, folder: Path) -> list[Path]:
    with ExitStack() as stack:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            stack.callback(os.close, lock := os.open(folder, os.O_RDONLY))
            # Some network file systems lock no folder.
            with suppress(OSError):
                fcntl.flock(lock, fcntl.LOCK_EX)
            earlier = _entries(folder / OTHERS) | _entries(folder / DATA)
            others = _set_aside(report, earlier, folder)
        except OSError as error:
            raise unwritable(folder / DATA, error) from error
        report = report | {
            "hosts": {name: _since(entry, earlier.get(name), report) for name, entry in report["hosts"].items()}
        }
        _dump(report, folder / DATA)
        own = {
            name: entry | {"generated": report["generated"], "finished": report["finished"]}
            for name, entry in report["hosts"].items()
        }
        write_file(folder / METRICS, metrics.render(others | own))
        write_file(folder / PAGE, page.render(report | of_hosts(others | own) if others else report, others.keys()))
    return [folder / DATA, folder / PAGE, folder / METRICS]


def _since(entry: dict[str, Any], earlier: dict[str, Any] | None, report: Report) -> dict[str, Any]:
    last = history.previous(earlier)
    return entry | {"previous": last, "changes": history.changes(entry, last) if report["finished"] else []}


def _set_aside(report: Report, earlier: dict[str, Any], folder: Path) -> dict[str, Any]:
    others = {name: entry for name, entry in earlier.items() if name not in report["hosts"]}
    if others:
        _dump({"format": FORMAT, "summary": summarise(others), "hosts": others}, folder / OTHERS)
    else:
        (folder / OTHERS).unlink(missing_ok=True)
    return others


def _entries(path: Path) -> dict[str, Any]:
    """Each with the time of its run, and the keys that a release lacked. A file that is no report holds none."""
    with suppress(FileNotFoundError, ValueError, KeyError, TypeError, AttributeError):
        report, blank = json.loads(path.read_bytes()), blank_entry()
        run = {"generated": report.get("generated"), "finished": report.get("finished", True)}
        found = {name: {**blank, "status": entry["status"], **run, **entry} for name, entry in report["hosts"].items()}
        for entry in found.values():
            datetime.fromisoformat(entry["generated"])
        return found
    return {}


def _dump(report: Report, path: Path) -> None:
    write_file(path, json.dumps(report, indent=1 if len(report["hosts"]) <= _MOST_HOSTS_INDENTED else None) + "\n")
