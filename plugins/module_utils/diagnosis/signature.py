"""The shape of one row of the signature table. Phrases are written as `phrases` describes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Union


@dataclass(frozen=True)
class When:
    """A phrase that counts only if the log also holds one of `beside`, and none of `unless`."""

    phrase: str
    beside: tuple[str, ...] = ()
    unless: tuple[str, ...] = ()


Sign = Union[str, When]


@dataclass(frozen=True)
class Signature:
    cause: str
    title: str
    fix: str
    # Messages that have this cause and no other.
    certain: tuple[Sign, ...] = ()
    # Messages that usually have this cause, and ones that sometimes do.
    likely: tuple[Sign, ...] = ()
    possible: tuple[Sign, ...] = ()
    # How to confirm the cause when no message is certain.
    confirm: str = ""
    # Causes whose messages follow from this one, and which are left out beside it.
    explains: tuple[str, ...] = ()
    # It says which step failed but not why, so it is reported only when nothing else is.
    last_resort: bool = False
