"""Just enough of OpenPGP (RFC 9580) to split a key file into keys, since a minimal host has no gpg.

Signatures are checked by the package manager, never here.
"""

from __future__ import annotations

import base64
import hashlib
import re
from collections.abc import Iterator

_PUBLIC_KEY = 6
# Signature, user ID, public subkey and user attribute.
_PARTS_OF_A_KEY = (2, 13, 14, 17)
_SECRET_KEY = 5
_ARMOR = re.compile(rb"-----BEGIN PGP PUBLIC KEY BLOCK-----(.*?)-----END PGP PUBLIC KEY BLOCK-----", re.DOTALL)


def public_keys(data: bytes) -> dict[str, bytes]:
    """Return each key of an armored or binary file by its fingerprint. Raise ValueError if it is neither."""
    keys: dict[str, bytes] = {}
    fingerprint = None
    for tag, body, packet in _packets(_dearmored(data)):
        if tag == _PUBLIC_KEY:
            fingerprint = _fingerprint(body)
            if fingerprint:
                keys[fingerprint] = packet
        elif tag == _SECRET_KEY:
            fingerprint = None
        elif fingerprint and tag in _PARTS_OF_A_KEY:
            keys[fingerprint] += packet
    if not keys:
        raise ValueError("it holds no OpenPGP public key")
    return keys


def armored_blocks(data: bytes) -> list[bytes]:
    return [block[0] + b"\n" for block in _ARMOR.finditer(data)]


def _dearmored(data: bytes) -> bytes:
    blocks = []
    for block in _ARMOR.findall(data):
        lines = (line.strip() for line in block.splitlines())
        # Headers have a colon, and the checksum is `=` and four characters.
        payload = b"".join(line for line in lines if b":" not in line and not re.fullmatch(rb"=.{4}", line))
        blocks.append(base64.b64decode(payload))
    return b"".join(blocks) or data


def _packets(data: bytes) -> Iterator[tuple[int, bytes, bytes]]:
    """Yield each packet's tag, body and whole encoding."""
    start = 0
    while start < len(data):
        tag, header, length = _header(data[start : start + 6].ljust(6, b"\0"))
        end = start + header + length
        if end > len(data):
            raise ValueError("it is cut short")
        yield tag, data[start + header : end], data[start:end]
        start = end


def _header(head: bytes) -> tuple[int, int, int]:
    """Return the tag, the header's length and the body's."""
    if head[0] >> 6 == 0b10 and head[0] & 3 != 3:
        size = 1 << (head[0] & 3)
        return head[0] >> 2 & 0x0F, 1 + size, int.from_bytes(head[1 : 1 + size], "big")
    if head[0] >> 6 == 0b11:
        tag = head[0] & 0x3F
        if head[1] < 192:
            return tag, 2, head[1]
        if head[1] < 224:
            return tag, 3, (head[1] - 192 << 8) + head[2] + 192
        if head[1] == 255:
            return tag, 6, int.from_bytes(head[2:6], "big")
    raise ValueError("it is not an OpenPGP key file")


def _fingerprint(body: bytes) -> str | None:
    if body[:1] == b"\x04" and len(body) <= 0xFFFF:
        return hashlib.sha1(b"\x99" + len(body).to_bytes(2, "big") + body, usedforsecurity=False).hexdigest().upper()
    if body[:1] == b"\x06":
        return hashlib.sha256(b"\x9b" + len(body).to_bytes(4, "big") + body).hexdigest().upper()
    return None
