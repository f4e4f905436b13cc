"""Finds phrases in a log, however the log was prefixed, wrapped, coloured or escaped on its way here.

A phrase is a message as its program prints it, matched without regard to case, in which:

    *      stands for any run of characters without a space
    ...    stands for any text, up to the end of the next line
    {a|b}  stands for either text
"""

from __future__ import annotations

import itertools
import re
import string
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache

# A phrase's pattern runs only on the blocks that hold all of its words, which is what makes a large log quick.
_BLOCK = 64 * 1024
_OVERLAP = 2 * 1024
_LONGEST_EVIDENCE = 400
_TERMINAL_WIDTHS = range(40, 241)

_LETTERS_ONLY = bytes(byte if chr(byte) in string.ascii_lowercase else ord(" ") for byte in range(256))
_COLOUR = re.compile(rb"\x1b(?:\[[0-9;?]*[A-Za-z]|\(B)")
_RESPELLINGS = tuple(
    (written.encode(), meant.encode())
    for meant, spellings in {
        # What a crash leaves in a log, and UTF-16 without its byte order mark.
        "": ("\0",),
        # As rsyslog, JSON, HTML and cat -v escape them.
        "\x1b": ("#033", "\\u001b", "\\x1b", "\\033", "^["),
        "\n": ("\r\n", "\r", "#015#012", "#012", "\\r\\n", "\\n"),
        " ": ("\t", "#011", "\\t", "\N{NO-BREAK SPACE}"),
        "'": ("\N{LEFT SINGLE QUOTATION MARK}", "\N{RIGHT SINGLE QUOTATION MARK}", "\\'", "\\u0027", "&#39;"),
        '"': ("\N{LEFT DOUBLE QUOTATION MARK}", "\N{RIGHT DOUBLE QUOTATION MARK}", '\\"', "&quot;"),
    }.items()
    for written in spellings
)

# What a logger puts before the rest of a wrapped message: it ends in a time, a tag, a bracket or a CRI marker.
_PREFIX = rb"(?:[^\n]{0,200}?(?:[\d:\]|>)#]|\dz|std(?:out|err) [fp]))? *"
_PATTERNS = {
    " ": rb"(?: +(?! )| *\n" + _PREFIX + rb")",
    "*": rb"[^ \n]{0,200}",
    "...": rb"[^\n]{0,240}?(?:\n[^\n]{0,300}?)??",
    "'": rb"['\"`]",
}
_TOKEN = re.compile(r"\.\.\.|.", re.DOTALL)
_CHOICE = re.compile(r"\{([^{}]*)\}")


@dataclass(frozen=True)
class _Family:
    """Spellings that have the same words, such as one message for each PCI bus. One pass looks for them all."""

    words: frozenset[bytes]
    starts_a_word: bool

    @classmethod
    def of(cls, spelling: str) -> _Family:
        # Letters beside a `*` may be part of a longer word.
        whole_words = re.sub(r"[a-z]*\*[a-z]*", " ", spelling)
        return cls(frozenset(whole_words.encode().translate(_LETTERS_ONLY).split()), spelling[0].isalpha())

    def search(self, members: tuple[str, ...], block: bytes) -> re.Match[bytes] | None:
        # A look-behind would do the same, but would cost the pattern its fast search for a literal start.
        for match in _pattern(members).finditer(block):
            if not (self.starts_a_word and block[max(match.start() - 1, 0) : match.start()].isalpha()):
                return match
        return None


def spellings(phrase: str) -> list[str]:
    """Return the phrase once for each way to make its choices."""
    parts = _CHOICE.split(phrase)
    choices = [part.split("|") if index % 2 else [part] for index, part in enumerate(parts)]
    return ["".join(chosen) for chosen in itertools.product(*choices)]


def find(phrases: Iterable[str], log: bytes) -> dict[str, str]:
    """Return each phrase that the log holds, with the lines in which it first appears."""
    by_longest_word = _index(frozenset(phrases))
    found: dict[str, str] = {}
    for block in _blocks(log):
        lowered = block.lower()
        words = {b"", *lowered.translate(_LETTERS_ONLY).split()}
        families = (each for word in sorted(words & by_longest_word.keys()) for each in by_longest_word[word].items())
        for family, members in families:
            wanted = [member for member in members if member[0] not in found] if family.words <= words else []
            if wanted and family.search(tuple(spelling for _phrase, spelling in wanted), lowered):
                for phrase, spelling in wanted:
                    if phrase not in found and (match := family.search((spelling,), lowered)):
                        found[phrase] = _lines_around(block, *match.span())
    return found


@cache
def _index(phrases: frozenset[str]) -> dict[bytes, dict[_Family, list[tuple[str, str]]]]:
    """Each family's phrases and spellings, under its longest word."""
    index: dict[bytes, dict[_Family, list[tuple[str, str]]]] = defaultdict(lambda: defaultdict(list))
    for phrase in sorted(phrases):
        for spelling in spellings(phrase.lower()):
            family = _Family.of(spelling)
            index[max(sorted(family.words), key=len, default=b"")][family].append((phrase, spelling))
    return index


@cache
def _pattern(members: tuple[str, ...]) -> re.Pattern[bytes]:
    """Match any of these spellings. What they begin with is matched once."""
    rows = [_pieces(spelling) for spelling in members]
    shared = sum(1 for _column in itertools.takewhile(lambda column: len(set(column)) == 1, zip(*rows)))
    endings = b"|".join(b"".join(row[shared:]) for row in rows)
    return re.compile(b"".join(rows[0][:shared]) + b"(?:" + endings + b")")


def _pieces(spelling: str) -> list[bytes]:
    boundary = rb"(?!\d)" if spelling[-1].isdigit() else rb"(?![a-z])" if spelling[-1].isalpha() else b""
    return [*(_PATTERNS.get(token) or re.escape(token.encode()) for token in _TOKEN.findall(spelling)), boundary]


def _blocks(log: bytes) -> Iterator[bytes]:
    start = 0
    while start < len(log):
        stop = start + _BLOCK + _OVERLAP
        # Cut short, "Xid 31" would read as "Xid 3".
        stop = max(stop, log.find(b"\n", stop, stop + _OVERLAP))
        block = _plain(log[start:stop])
        yield block
        yield _unfolded(block)
        start += _BLOCK
        start = max(start, log.find(b"\n", start, start + _OVERLAP // 2))


def _plain(block: bytes) -> bytes:
    for written, meant in _RESPELLINGS:
        if written[0] in block:
            block = block.replace(written, meant)
    return _COLOUR.sub(b"", block) if b"\x1b" in block else block


def _unfolded(block: bytes) -> bytes:
    """Return the lines that a terminal may have cut at its edge, rejoined and with their neighbours."""
    lines = block.split(b"\n")
    width = max(map(len, lines))
    if width not in _TERMINAL_WIDTHS:
        return b""
    cut = {index for index, line in enumerate(lines) if len(line) == width}
    near = sorted({index + offset for index in cut for offset in range(-2, 4)} & set(range(len(lines))))
    return b"".join(lines[index] + (b"" if index in cut else b"\n") for index in near)


def _lines_around(block: bytes, start: int, stop: int) -> str:
    first = max(block.rfind(b"\n", 0, start) + 1, start - _LONGEST_EVIDENCE // 2)
    end_of_line = block.find(b"\n", stop)
    last = min(len(block) if end_of_line < 0 else end_of_line, stop + _LONGEST_EVIDENCE // 2)
    return block[first:last].decode(errors="replace").strip()
