"""Takes off what launchers and log collectors put before a program's lines, and sorts them by who printed them."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from .text import lines, uncoloured

_CLOCK = r"\d\d:\d\d:\d\d(?:[.,]\d+)?"
_CTIME = rf"(?:[A-Z][a-z]{{2}} )?[A-Z][a-z]{{2}} +\d\d? {_CLOCK}(?: \d{{4}}(?=[\[\]<]))?"
_TIME = rf"(?:\d{{4}}[-/]\d\d[-/]\d\d[T ]{_CLOCK}(?:Z|[-+]\d\d:?\d\d)?|{_CTIME}|{_CLOCK})"
# Open MPI's tag, with any of the time, the job, the rank and the process.
_TAG = re.compile(
    rf"(?:\[{_CTIME}\]|{_CTIME})?(?:\[(?:(?P<job>[\w.@-]+), ?)?(?P<rank>\d+)\](?:\[[\w.-]+:\w+\])?)?"
    r"<std(?:out|err|diag)>:"
)
_PREFIXES = (
    _TAG,
    *(
        re.compile(rf"{pattern}(?:\s|$)")
        for pattern in (
            rf"{_TIME} (?P<place>[\w.-]+) [\w.-]+\[\d+\]:",  # journalctl
            rf"{_TIME} std(?:out|err) F",  # a container's log file
            rf"(?:{_TIME}|\[{_TIME}\]|\[ *\d+\.\d+\]):?",
            r"\[(?P<place>pod/[\w./-]+)\]",  # kubectl logs --prefix
            r"(?P<place>[\w.-]+[-_]\d+) +\|",  # docker compose
            r"(?P<rank>\d+):",  # srun --label
            r"\[(?P<rank>\d+)\]",  # MPICH's and Intel's mpiexec -l
        )
    ),
)
# pdsh and clush. A program's own `name: message` looks the same, so the whole text decides which it is.
_LABEL = re.compile(r"\s*(\w[\w.@:,\[\]-]*):(?:\s|$)")
_NO_HOST = re.compile(r"(?i)pdsh@.*|clush|srun|salloc|slurmstepd|mpirun|warning|error|note|eal|total|dbg|gid|info\.\w+")
# dshbak and clush -b, and Ansible's ad hoc commands, name a host once, above its lines.
_HEADING = re.compile(
    r"^-{15,16}\s*\n(\S+)(?: \(\d+\))?\s*\n-{15,16}\s*$|^(\S+) \| (?:CHANGED|SUCCESS|(?=FAILED|UNREACHABLE))", re.M
)


class Source(NamedTuple):
    """Who printed a line. All is empty for a line with no prefix."""

    place: str = ""
    job: str = ""
    rank: str = ""

    def __str__(self) -> str:
        return " ".join(filter(None, (self.place, self.rank and f"rank {self.rank}")))

    def within(self, found: dict[str, str]) -> Source:
        place = " ".join(filter(None, (self.place, found.get("place"))))
        return Source(place, found.get("job") or self.job, found.get("rank") or self.rank)


def by_source(text: str, own: re.Pattern[str]) -> dict[Source, list[str]]:
    """`own` matches the start of lines that only the program prints."""
    rows = [_shed(Source(place), line) for place, block in _blocks(uncoloured(text)) for line in block.split("\n")]
    labels = [_label(source, line) for source, line in rows]
    hosts = {label[0] for label in labels if label and own.match(label[2].strip())}
    pieces: dict[Source, list[str]] = defaultdict(list)
    for (source, line), label in zip(rows, labels):
        if hosts and label and (label[0] in hosts or not _NO_HOST.fullmatch(label[0])):
            source, line = label[1:]
        # mpirun tags each write, so a line that is written in parts has tags inside it, other ranks' too.
        while "<std" in line and (tag := _TAG.search(line)):
            pieces[source].append(line[: tag.start()])
            source, line = source.within(tag.groupdict()), line[tag.end() :]
        pieces[source].append(f"{line}\n")
    return {source: lines("".join(parts)) for source, parts in pieces.items()}


def _blocks(text: str) -> Iterator[tuple[str, str]]:
    first, *rest = _HEADING.split(text)
    yield "", first
    yield from ((one or other, block) for one, other, block in zip(rest[::3], rest[1::3], rest[2::3]))


def _shed(source: Source, line: str) -> tuple[Source, str]:
    """Prefixes nest in any order, as when a pod runs mpirun."""
    while found := next(filter(None, (prefix.match(line.lstrip()) for prefix in _PREFIXES)), None):
        source, line = source.within(found.groupdict()), found.string[found.end() :]
    return source, line


def _label(source: Source, line: str) -> tuple[str, Source, str] | None:
    found = _LABEL.match(line)
    return found and (found[1], *_shed(source.within({"place": found[1]}), line[found.end() :]))
