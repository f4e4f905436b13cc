"""Which packages the collection brought to the host, so that it can remove those and no others."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from ..changes import Changes


class Brought:
    """One line for each package that was not there before we installed it: its name, and whether it was asked for."""

    def __init__(self, root: Path) -> None:
        self._path = root / "var/lib/gpudirect/packages"

    def read(self) -> dict[str, str]:
        text = self._path.read_text(errors="replace") if self._path.is_file() else ""
        return dict(re.findall(r"^(\S+) (auto|manual)$", text, re.MULTILINE))

    def add(self, new: Iterable[str]) -> None:
        """Call it before the transaction, so that a run that is killed forgets nothing."""
        self.write(self.read() | dict.fromkeys(new, "manual"))

    def forget(self) -> None:
        self.write({})

    def write(self, marks: Mapping[str, str]) -> None:
        text = "".join(f"{name} {marks[name]}\n" for name in sorted(marks))
        Changes(check_mode=False).put(str(self._path), text, wanted=bool(marks))
