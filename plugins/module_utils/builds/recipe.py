"""How to build one program from source. The plan writes a recipe, and the host follows it."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any


@dataclass(frozen=True)
class Edit:
    """A regular-expression replacement in one source file."""

    path: str
    pattern: str
    replacement: str
    required: bool = True


@dataclass(frozen=True)
class Recipe:
    # Of the archive. A recipe with none runs in an empty folder.
    checksum: str
    # Run in the top source folder, with DESTDIR and MAKEFLAGS set.
    commands: list[list[str]]
    # Shell patterns, each of which must match an installed path: build systems drop parts without failing.
    provides: list[str]
    edits: list[Edit] = field(default_factory=list)
    # Source folders to install as they are, each with its destination.
    folders: dict[str, str] = field(default_factory=dict)
    # Scripts and settings to install besides, each with its text.
    files: dict[str, str] = field(default_factory=dict)
    # Whatever else decides the result, such as the version of a library that the build looks for.
    context: dict[str, str] = field(default_factory=dict)

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> Recipe:
        edits: dict[str, Any] = {"edits": [Edit(**edit) for edit in values["edits"]]}
        return cls(**{**values, **edits})

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(json.dumps(asdict(self), sort_keys=True).encode()).hexdigest()
