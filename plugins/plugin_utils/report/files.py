"""The report's files. report.json is always of the last run to begin or end, and no other host's result is lost."""

from __future__ import annotations

import fcntl
import json
import os
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from . import page
from .document import FORMAT, Report, summarise
from .folder import unwritable, write_file

DATA, PAGE, OTHERS = "report.json", "report.html", "report.others.json"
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
            _set_aside(report, folder)
        except OSError as error:
            raise unwritable(folder / DATA, error) from error
        _dump(report, folder / DATA)
        write_file(folder / PAGE, page.render(report))
    return [folder / DATA, folder / PAGE]


def _set_aside(report: Report, folder: Path) -> None:
    earlier = _entries(folder / OTHERS) | _entries(folder / DATA)
    others = {name: entry for name, entry in earlier.items() if name not in report["hosts"]}
    if others:
        _dump({"format": FORMAT, "summary": summarise(others), "hosts": others}, folder / OTHERS)
    else:
        (folder / OTHERS).unlink(missing_ok=True)


def _entries(path: Path) -> dict[str, Any]:
    """Each with the time of its run. A file that is no report holds none."""
    with suppress(FileNotFoundError, ValueError, KeyError, TypeError, AttributeError):
        report = json.loads(path.read_bytes())
        return {
            name: {"status": entry["status"], "generated": report.get("generated"), **entry}
            for name, entry in report["hosts"].items()
        }
    return {}


def _dump(report: Report, path: Path) -> None:
    write_file(path, json.dumps(report, indent=1 if len(report["hosts"]) <= _MOST_HOSTS_INDENTED else None) + "\n")
