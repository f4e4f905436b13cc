"""Extracts an archive that came from a stranger."""

from __future__ import annotations

import lzma
import shutil
import tarfile
import zlib
from pathlib import Path, PurePosixPath

MOST_BYTES = 1 << 30
MOST_ENTRIES = 300_000
# Python makes and removes folders by recursion. sysfs, the deepest part of a host, has about 20 levels.
MOST_LEVELS = 200
ERRORS = (tarfile.TarError, EOFError, OSError, ValueError, zlib.error, lzma.LZMAError)


def extract(archive: str, folder: Path) -> None:
    """Take files, folders and links, with none of their modes or owners. Python 3.9 may lack tarfile's filters."""
    links, size = {}, 0
    with tarfile.open(archive) as tar:
        for count, member in enumerate(tar):
            size += member.size
            if size > MOST_BYTES or count >= MOST_ENTRIES:
                raise ValueError(f"it holds more than {MOST_BYTES >> 20} MiB or {MOST_ENTRIES} entries")
            name = PurePosixPath(member.name)
            if name.is_absolute() or ".." in name.parts:
                raise ValueError(f"{member.name!r} lies outside it")
            if len(name.parts) > MOST_LEVELS:
                raise ValueError(f"a path in it is more than {MOST_LEVELS} folders deep")
            if member.issym():
                links[folder / name] = member.linkname
            elif member.isdir():
                (folder / name).mkdir(parents=True, exist_ok=True)
            elif member.isfile() and (source := tar.extractfile(member)):
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                with (folder / name).open("wb") as target:
                    shutil.copyfileobj(source, target)
    # Links come last, and only once every folder exists, so nothing is written through one. Tree keeps reads inside.
    for link in links:
        link.parent.mkdir(parents=True, exist_ok=True)
    for link, destination in links.items():
        link.symlink_to(destination)
