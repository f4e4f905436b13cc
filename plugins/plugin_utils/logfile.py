"""Reads a saved log on the controller, compressed or not, up to a stated size."""

from __future__ import annotations

import bz2
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from ..module_utils.errors import HostError

LIMIT = 500_000_000

_OPENERS: tuple[Callable[..., Any], ...] = (gzip.open, bz2.open, partial(lzma.open, format=lzma.FORMAT_XZ))
# Less than a header, which they would call cut short.
_SHORTEST = 12
# A tenth of packed data is such bytes, and a log has next to none. A crash leaves NULs, and so does UTF-16.
_CONTROL = re.compile(rb"[\x01-\x06\x0e-\x1a\x1c-\x1f]")
_MOST_CONTROL = 0.05


def read_log(path: Path, limit: int = LIMIT) -> bytes:
    try:
        log = _unpacked(path, limit + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise HostError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from error
    start = log[: 1 << 16].replace(b"\0", b"")
    # Searched as it is, it would show no fault whatever it holds.
    if len(_CONTROL.findall(start)) > _MOST_CONTROL * len(start):
        raise HostError(
            f"{path} is not text. Unpack a zip archive, a 7z archive, zstd, lz4 or a file that is compressed twice. "
            "For a binary journal, save the output of `journalctl --file`."
        )
    if not log or log.isspace():
        raise HostError(f"{path} is empty.")
    if len(log) > limit:
        raise HostError(
            f"{path} holds more than the limit of {limit / 1e6:g} MB. Cut it down to the time of the fault."
        )
    return log


def _unpacked(path: Path, size: int) -> bytes:
    with path.open("rb") as file:
        data = file.read(max(size, 1 << 20))
    # Each library knows its own format.
    for opener in _OPENERS if len(data) > _SHORTEST else ():
        with suppress(OSError, lzma.LZMAError):
            return bytes(opener(io.BytesIO(data)).read(size))
    return data
