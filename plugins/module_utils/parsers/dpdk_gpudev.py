"""Reads the output of DPDK's `dpdk-test-gpudev`, which exits with 0 even when every test fails."""

from __future__ import annotations

import re
from typing import Any

from .runs import Program, judge

TESTS = 5

_FOUND = re.compile(r"DPDK found (\d{1,9}) GPUs")
_BUS_ID = re.compile(r"GPU Bus ID ([0-9a-fA-F]{4,8}:[0-9a-fA-F]{2}:[0-9a-fA-F]{2}\.[0-7])")
_TEST = re.compile(r"=> TEST: (.+)")


def parse(text: str) -> dict[str, Any]:
    """Only the verdicts count: a healthy run also prints lines that read like errors."""
    return judge(text, _PROGRAM)


def _read(output: list[str]) -> dict[str, Any]:
    runs = [int(found[1]) for line in output if (found := _FOUND.search(line))]
    passed = 0
    failed_tests = []
    unfinished_tests = []
    running = None
    for word in (found[1] for line in output if (found := _TEST.search(line))):
        if word == "PASSED":
            passed += running is not None
        elif word == "FAILED":
            failed_tests.append(running or "unknown")
        elif running:
            unfinished_tests.append(running)
        running = None if word in ("PASSED", "FAILED") else word
    if running:
        unfinished_tests.append(running)
    return {
        "ok": bool(runs) and all(runs) and passed >= TESTS * len(runs) and not failed_tests and not unfinished_tests,
        "gpus": sum(runs) if runs else None,
        "bus_ids": [found[1].lower() for line in output if (found := _BUS_ID.search(line))],
        "passed": passed,
        "failed": len(failed_tests),
        "failed_tests": failed_tests,
        "unfinished_tests": unfinished_tests,
    }


_PROGRAM = Program(
    _read,
    own=re.compile(r"EAL: |DPDK found|=+> TEST: "),
    # EAL's other lines open no run: they go to standard error, which may be saved after the verdicts.
    once=re.compile(r"EAL: Detected (?:CPU lcores|\d+ lcore)|DPDK found"),
    goal=_FOUND,
    opening=re.compile(r"EAL: (FATAL|Error - exiting)|DPDK found"),
)
