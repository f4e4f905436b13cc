"""Opens `gpudirect_root`: the live host, a captured folder, or an archive that came from a stranger."""

from __future__ import annotations

import json
import lzma
import shutil
import tarfile
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from ..errors import HostError
from ..survey.tree import Tree

FORMAT = 1
MANIFEST = "gpudirect-capture.json"
MOST_BYTES = 1 << 30
MOST_ENTRIES = 300_000
# Python makes and removes folders by recursion. sysfs, the deepest part of a host, has about 20 levels.
MOST_LEVELS = 200
_CAUSE = "bad_root"
_FIX = "Set gpudirect_root to an archive from capture.yml, or to a folder that holds etc, proc and sys."


@contextmanager
def opened(root: str) -> Iterator[Tree]:
    if not Path(root).is_file():
        yield _of_known_format(Tree(root))
        return
    with tempfile.TemporaryDirectory(prefix="gpudirect-") as folder:
        try:
            _extract(root, Path(folder).resolve())
        except (tarfile.TarError, EOFError, OSError, ValueError, zlib.error, lzma.LZMAError) as error:
            reason = str(error).partition("\n")[0].rstrip(":")
            raise HostError(f"Cannot unpack {root}: {reason}.", cause=_CAUSE, fix=_FIX) from error
        top = [entry for entry in Path(folder).iterdir() if entry.is_dir() and not entry.is_symlink()]
        wrapped = len(top) == 1 and top[0].name not in ("etc", "proc", "sys")
        yield _of_known_format(Tree(str(top[0]) if wrapped else folder))


def _of_known_format(tree: Tree) -> Tree:
    """A tree with no manifest is some other tool's, such as a sosreport."""
    text = None if tree.live else tree.text(f"/{MANIFEST}")
    if text is None:
        return tree
    try:
        found = json.loads(text)["format"]
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        raise HostError(f"The capture's {MANIFEST} is damaged.", cause=_CAUSE, fix="Capture it again.") from error
    if found != FORMAT:
        message = f"The capture has format {found!r}, and this release reads format {FORMAT}."
        raise HostError(message, cause=_CAUSE, fix="Upgrade gpudirect.rdma.")
    return tree


def _extract(archive: str, folder: Path) -> None:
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
