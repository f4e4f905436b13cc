"""Sets one value in one of dnf's files, and keeps every other byte. configparser would drop the comments."""

from __future__ import annotations

import re

_SECTION = r"(?m)^\[({})\][^\n]*\n?((?:(?!\[).*\n?)*)"
# A value goes on over indented lines.
_SETTING = r"(?m)^{}[ \t]*=[ \t]*(.*(?:\n[ \t]+\S.*)*)\n?"


def sections(text: str) -> dict[str, str]:
    return dict(re.findall(_SECTION.format(r"[^]\n]+"), text))


def get(body: str, key: str) -> str | None:
    found = re.findall(_SETTING.format(key), body)
    return found[-1].rstrip() if found else None


def enabled(body: str) -> bool:
    return (get(body, "enabled") or "1").lower() not in ("0", "no", "false", "off")


def put(text: str, section: str, key: str, value: str | None) -> str:
    """None takes the setting out."""
    if not (found := re.search(_SECTION.format(re.escape(section)), text)) or get(found[2], key) == value:
        return text
    body, line = found[2], "" if value is None else f"{key}={value}\n"
    if old := list(re.finditer(_SETTING.format(key), body)):
        start = old[-1][0][: old[-1].start(1) - old[-1].start()]
        body = body[: old[-1].start()] + (line and f"{start}{value}\n") + body[old[-1].end() :]
    else:
        body = line + body
    return text[: found.start(2)] + body + text[found.end(2) :]
