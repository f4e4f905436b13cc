"""Finds the user name and the password that apt would send to a URL, as apt_auth.conf(5) describes."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import quote, urlsplit

_ENTRY = re.compile(r"(?<!\S)machine\s+(\S+)((?:\s+(?:login|password)\s+\S+)*)")


def with_login(url: str, files: Iterable[Path]) -> str:
    """The first entry that fits counts, in the order of `files`."""
    for file in filter(Path.is_file, files):
        for machine, rest in _ENTRY.findall(file.read_text(errors="replace")):
            words = rest.split()
            if words and _fits(machine, url):
                entry = dict(zip(words[::2], words[1::2]))
                login = ":".join(quote(entry.get(key, ""), safe="") for key in ("login", "password"))
                return url.replace("://", f"://{login}@", 1)
    return url


def _fits(machine: str, url: str) -> bool:
    """An entry that names no protocol is only for https, and one that names no port is for all ports."""
    entry, wanted = urlsplit(machine if "://" in machine else f"https://{machine}"), urlsplit(url)
    same_server = entry.netloc.lower() in (wanted.netloc.lower(), wanted.hostname)
    return entry.scheme == wanted.scheme and same_server and wanted.path.startswith(entry.path)
