"""Turns what a terminal showed back into plain lines."""

from __future__ import annotations

import re

_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|[()][0-9A-B])")


def uncoloured(text: str) -> str:
    return _ESCAPE.sub("", text)


def lines(text: str) -> list[str]:
    """Return the lines that are not blank, without colour codes or the space around them."""
    return [stripped for line in uncoloured(text).splitlines() if (stripped := line.strip())]
