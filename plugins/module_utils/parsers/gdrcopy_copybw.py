"""Reads the output of GDRCopy's `gdrcopy_copybw`, named `copybw` before 2.4."""

from __future__ import annotations

import re
from typing import Any

from .runs import Program, judge

_RATE = re.compile(r"(?:BAR1 )?(write|read) BW: (\d{1,20}(?:\.\d+)?(?:e[-+]\d\d)?) ?MB/s")
# After wrong bytes it prints them under these three words, and goes on.
_ERROR = re.compile(r'Assertion ".*" failed|gdr_open error|CUDA error:|^ERROR: |^word +content +expected')
_END = re.compile(r"^closing gdrdrv")


def parse(text: str) -> dict[str, Any]:
    """The rates are the last ones, which in a sweep are those of the largest copy. Reading is slow by design."""
    return judge(text, _PROGRAM)


def _read(output: list[str]) -> dict[str, Any]:
    rates = {found[1]: float(found[2]) for line in output if (found := _RATE.match(line))}
    errors = [line for line in output if _ERROR.search(line)]
    return {
        "ok": len(rates) == 2 and all(rates.values()) and any(map(_END.match, output)) and not errors,
        "write_mb_per_s": rates.get("write"),
        "read_mb_per_s": rates.get("read"),
        "errors": errors,
    }


_OWN = re.compile(r"GPU id:\d|selecting device|testing size:|(BAR1 )?(write|read) BW:")
_PROGRAM = Program(_read, own=_OWN, once=re.compile(r"^(GPU id:0|selecting device)"), goal=_END, opening=_OWN)
