"""Judges what bfb-install printed, or what /dev/rshimN/misc shows. Both carry the card's own log."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from .runs import Program, judge

_FAILURE = re.compile(
    r"^(ERR|ASSERT)\[|^(Error|ERROR)\b|^(cat|pv): |^sh: .*/boot: |CRITICAL ERROR|PANIC\(|Exception\("
    r"|Installation failed|firmware update failed|Failed to update|Transfer/Verify failed|ActivateFirmware Failed"
    r"|PMI: updates completed, status (?!0\b)"
)
_POWER_CYCLE = "power cycle is required"
# The card logs these at the level ERR, though the installation goes on and is whole.
_HARMLESS = re.compile(rf"{_POWER_CYCLE}|Retrying\.\.\.$")
_WARNING = re.compile(r"^WARN\[|Invalid bf\.cfg|Skipping BMC components upgrade")
_STARTED = re.compile(r"^Pushing bfb|installation started|Updating NIC firmware")
_FINISHED = re.compile(r"Installation finished|Runtime upgrade finished")
_BOOTED = re.compile(r"DPU is ready|Linux up|In Enhanced NIC mode")
_NIC_FIRMWARE = re.compile(r"NIC firmware update done(?:: *(\d+(?:\.\d+)+))?")
_FIELD = re.compile(r"([A-Z_]+) +(\S.*)")


def parse(text: str) -> dict[str, Any]:
    """`installed` needs the card's word for it. A card's status is `ok` without that, if no installation shows."""
    found = judge(text, _PROGRAM)
    return {**found, "installed": found["installed"] and all(run["ok"] or run["installed"] for run in found["runs"])}


def _read(log: list[str]) -> dict[str, Any]:
    errors = [
        re.sub(r"^(cat|pv): write \w+: ", "", line)
        for line in dict.fromkeys(log)
        if _FAILURE.search(line) and not _HARMLESS.search(line)
    ]
    last_start = max((index for index, line in enumerate(log) if _STARTED.search(line)), default=None)
    installed = not errors and _any(_FINISHED, log[last_start:])
    fields = {match[1]: match[2] for line in log if (match := _FIELD.fullmatch(line))}
    idle = not errors and last_start is None and "DEV_INFO" in fields and _number(fields.get("DROP_MODE")) == 0
    update = next(filter(None, map(_NIC_FIRMWARE.search, reversed(log))), None)
    return {
        "ok": installed or idle,
        "installed": installed,
        "booted": _any(_BOOTED, log[last_start:]),
        "nic_firmware_updated": update is not None,
        "nic_firmware": update[1] if update else None,
        "power_cycle_required": any(_POWER_CYCLE in line for line in log),
        "errors": errors,
        "warnings": [line for line in dict.fromkeys(log) if _WARNING.search(line)],
        "model": fields.get("DEV_INFO", "").partition("(")[0] or None,
        "dev_name": fields.get("DEV_NAME"),
        "mode": {"DPU mode": "dpu", "NIC mode": "nic"}.get(fields.get("BF_MODE", "")),
        "boot_mode": _number(fields.get("BOOT_MODE")),
        "drop_mode": _number(fields.get("DROP_MODE")),
    }


def _any(pattern: re.Pattern[str], log: Sequence[str]) -> bool:
    return any(map(pattern.search, log))


def _number(value: str | None) -> int | None:
    match = re.match(r"[0-9]{1,9}", value or "")
    return int(match[0]) if match else None


_PROGRAM = Program(
    _read,
    own=re.compile(r"(INFO|WARN|ERR|ASSERT)\[|Pushing bfb|Checking if (local host|rshim)|DEV_NAME |(cat|pv): write "),
    once=re.compile(r"^(Checking if local host|Pushing bfb|DISPLAY_LEVEL)"),
    # Not the card's last word, which bfb-install may print twice.
    goal=re.compile(r"^(Pushing |DISPLAY_LEVEL)"),
    opening=re.compile(r"Checking if local host"),
)
