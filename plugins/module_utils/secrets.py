"""The one place that hides passwords, tokens and PINs in whatever a person or another account may read."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any, TypeVar, cast
from urllib.parse import unquote

T = TypeVar("T")

HIDDEN = "***"

_URL_TEXT = r"""[^\s"']"""
_SECRET_NAME = r"(?:passw(?:or)?d|passphrase|secret(?:_?(?:access_?)?key)?|token|api_?key|(?<=_)pin)"
# Each pattern's first group stays. A password may hold anything, a slash or a space too, so only its last @ ends it.
_PATTERNS = tuple(
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"(://)(?!{HIDDEN.replace('*', '[*]')}@)[^\s/:@\[]*:(?!\d+(?:[/?#\s\"',)]|$))(?:(?!://).){{0,300}}(?=@)",
        # Digits and a slash are a password after a name with no dot, and a port after a host's name or address.
        rf"(://)[^\s/:@.\[]*:\d+[/?#]{_URL_TEXT}*(?=@)",
        r"(://)[^\s/?#]+(?=@)",
        # A value that lacks its scheme, but not an image's digest.
        r"""^(["' ]*(?:\w+:/(?!/))?)[\w.%-]+:(?![/\s]).*(?=@(?!sha256:)\S*$)""",
        rf"""((?:{_SECRET_NAME})=)(?:"[^"\n]*"|'[^'\n]*'|[^\s"'&]+)""",
    )
)
# Not `secret`, which in Kubernetes holds an object's name, nor `passwd`, which is a package.
_SECRET_KEY = re.compile(r"\w*(password|passphrase|token|api_?key)", re.IGNORECASE)
_FILE_PARAMETERS = ("file", "filename", "path", "ref")
_QUERY = re.compile(rf"(://[^\s?]*\?)({_URL_TEXT}*[\w=%*])")


def hidden(value: T) -> T:
    """Return a text, or plain data, without its secrets. A URL keeps its host and path, and the names in its query."""
    found: Any = value
    if isinstance(value, str):
        found = _text(value)
    elif isinstance(value, Mapping):
        found = {key: HIDDEN if _is_secret(key, item) else hidden(item) for key, item in value.items()}
    elif isinstance(value, (list, tuple)):
        found = [hidden(item) for item in value]
    return cast(T, found)


def _is_secret(key: object, value: object) -> bool:
    return bool(value) and isinstance(value, str) and bool(_SECRET_KEY.fullmatch(str(key)))


def _text(text: str) -> str:
    if "@" in text or "=" in text:
        for pattern in _PATTERNS:
            text = pattern.sub(rf"\1{HIDDEN}", text)
    if "?" in text:
        text = _QUERY.sub(lambda url: url[1] + "&".join(map(_parameter, url[2].split("&"))), text)
    return text


def _parameter(text: str) -> str:
    """Any may be a signature or a token, but for one that says which file is meant."""
    name, equals, _value = text.partition("=")
    return text if equals and name in _FILE_PARAMETERS else name * bool(equals) + equals + HIDDEN


def split_credentials(url: str) -> tuple[str, str, str]:
    """Return the URL without its user information, the user, and the password."""
    match = re.fullmatch(r"(\w+://)([^/:]*)(?::([^/]*))?@(.*)", url)
    return (match[1] + match[4], unquote(match[2]), unquote(match[3] or "")) if match else (url, "", "")
