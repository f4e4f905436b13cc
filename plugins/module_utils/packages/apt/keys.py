"""Builds a keyring that holds only the keys whose fingerprints are trusted."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote, urlsplit

from ...base.errors import HostError
from ..openpgp import public_keys
from .system import Apt


def trusted_keyring(apt: Apt, urls: Sequence[str], fingerprints: Sequence[str]) -> bytes:
    """Any URL may fail, as long as one gives a trusted key. With no fingerprints, every key is trusted."""
    found: dict[str, bytes] = {}
    notes = []
    for url in urls:
        try:
            keys = public_keys(_read(apt, url))
        except (OSError, ValueError) as error:
            notes.append(f"{url}: {str(error).rstrip('.')}")
        else:
            notes.append(f"{url} holds {', '.join(keys)}")
            found = keys | found
    trusted = sorted(key for key in found if key in fingerprints or not fingerprints)
    if trusted:
        return b"".join(found[key] for key in trusted)
    if found:
        raise HostError(
            f"no key has the fingerprint {' or '.join(fingerprints)} ({'; '.join(notes)}).",
            cause="apt_key_untrusted",
            fix="If the vendor has published a new key, add its fingerprint.",
        )
    raise HostError(
        f"no signing key could be fetched ({'; '.join(notes)}).",
        cause="apt_repo_unreachable",
        fix="Check the URL, the mirror and the proxy.",
    )


def local_path(location: str) -> Path | None:
    """Return the file on this host that a path or a file URL names."""
    if location.startswith("file:"):
        return Path(unquote(urlsplit(location).path))
    return Path(location) if location.startswith("/") else None


def _read(apt: Apt, url: str) -> bytes:
    try:
        return (local_path(url) or apt.download(url)).read_bytes()
    except HostError as error:
        # The caller names the URL.
        raise OSError(error.message.partition(f"{url} ")[2] or error.message) from error
