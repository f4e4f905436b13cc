"""Reads the output of GDRCopy's `gdrcopy_sanity`, named `sanity` before 2.4."""

from __future__ import annotations

import re
from itertools import takewhile
from typing import Any

from .runs import Program, judge

_SUMMARY = re.compile(r"Total: (\d{1,9}), Passed: (\d{1,9}), Failed: (\d{1,9}), Waived: (\d{1,9})")
_LIBCHECK_SUMMARY = re.compile(r"\d%: Checks: (\d{1,9}), Failures: (\d{1,9}), Errors: (\d{1,9})")
_ANY_SUMMARY = re.compile(f"{_SUMMARY.pattern}|{_LIBCHECK_SUMMARY.pattern}")
_HEADING = re.compile(r"List of (\w+) tests:")
_VERDICT = re.compile(r"&&&& (FAILED|WAIVED) (\w+)")
_ASSERTION = re.compile(r'Assertion ".*" failed')
_ERROR = re.compile(r"gdr_open error|CUDA error:|Error: Encountered an error")


def parse(text: str) -> dict[str, Any]:
    """Counts are None without a summary, and are added up over several runs."""
    return judge(text, _PROGRAM)


def _read(output: list[str]) -> dict[str, Any]:
    runs = [[int(n) for n in found.groups()] for line in output if (found := _SUMMARY.search(line))]
    old_runs = [[int(n) for n in found.groups()] for line in output if (found := _LIBCHECK_SUMMARY.search(line))]
    # libcheck counts a waived test as passed.
    runs += [[total, total - failures - errors, failures + errors, 0] for total, failures, errors in old_runs]
    failed_tests = _tests(output, "failed")
    assertions = sum(bool(_ASSERTION.search(line)) for line in output)
    # Old releases print 100% when every test died on an assertion, and new ones succeed when all were waived.
    clean = not (assertions or failed_tests or any(_ERROR.search(line) for line in output))
    proven = all(passed > 0 and not failed and passed + waived == total for total, passed, failed, waived in runs)
    return {
        "ok": bool(runs) and proven and clean and _begun_after_summary(output) in (0, runs[-1][0]),
        "total": _sum(runs, 0),
        "passed": _sum(runs, 1),
        "failed": _sum(runs, 2),
        "waived": _sum(runs, 3),
        "failures": _sum(old_runs, 1),
        "errors": _sum(old_runs, 2),
        "assertions": assertions,
        "failed_tests": failed_tests,
        "waived_tests": _tests(output, "waived"),
    }


def _begun_after_summary(output: list[str]) -> int:
    """`-v` names each test on standard error, which may be saved last. Then all of them follow the summary."""
    after = takewhile(lambda line: not _ANY_SUMMARY.search(line), reversed(output))
    return sum("&&&& RUNNING" in line for line in after)


def _sum(runs: list[list[int]], column: int) -> int | None:
    return sum(run[column] for run in runs) if runs else None


def _tests(output: list[str], outcome: str) -> list[str]:
    """Return the tests with that outcome, from the closing lists and from the verdicts that `-v` adds."""
    names = []
    listing = False
    for line in output:
        if heading := _HEADING.search(line):
            listing = heading[1] == outcome
        elif listing and line.isidentifier():
            names.append(line)
        else:
            listing = False
            if (verdict := _VERDICT.search(line)) and verdict[1].lower() == outcome:
                names.append(verdict[2])
    return list(dict.fromkeys(names))


_PROGRAM = Program(
    _read,
    own=re.compile(rf"Total: \d|\d+%: Checks|Running suite|&&&& |{_ASSERTION.pattern}|{_ERROR.pattern}"),
    once=re.compile(r"Running suite|&&&& RUNNING \w+|Total:(?= \d+(?:,|$))|%: Checks"),
    goal=_ANY_SUMMARY,
    opening=re.compile(rf"Running suite|Total: \d+(,|$)|{_ERROR.pattern}"),
)
