"""The part of a way back that no package manager knows: its record, saved settings, and DKMS's modules."""

from __future__ import annotations

import json
import shutil
import stat
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path

from ..changes import Changes
from ..commands import Runner
from ..errors import HostError
from ..kernel import dkms, dkms_tree
from ..source_fixes.table import DKMS_NAMES, OFED
from ..survey.footprint import ROLLBACK
from .stack import of_stack

_BUILD_SECONDS = 3600


@dataclass
class Manifest:
    format: int = 1
    # The version of each package whose file is kept.
    packages: dict[str, str] = field(default_factory=dict)
    # Those whose file could not be had.
    lacking: list[str] = field(default_factory=list)
    automatic: list[str] = field(default_factory=list)
    held: list[str] = field(default_factory=list)
    # The packages that the collection had brought by then.
    ours: list[str] = field(default_factory=list)
    # Each DKMS module that was installed, as name, version and kernel. OFED's come first.
    modules: list[list[str]] = field(default_factory=list)


class Store:
    def __init__(self, root: Path, changes: Changes) -> None:
        self._root, self._changes = root, changes
        self.folder, self._path = root / ROLLBACK, root / ROLLBACK / "manifest.json"

    def load(self) -> Manifest | None:
        return Manifest(**json.loads(self._path.read_text())) if self._path.exists() else None

    def begin(self, settings: Iterable[Path], ours: Iterable[str]) -> Manifest:
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.parent.mkdir(parents=True, exist_ok=True)
        # The settings may hold passwords.
        self.folder.mkdir(mode=0o700)
        for path in settings:
            _copy(path, self.folder / "settings" / path.relative_to(self._root))
        modules = [
            [package.name, package.version, kernel.name]
            for package in sorted(dkms_tree.known(self._root), key=lambda package: package.name not in DKMS_NAMES[OFED])
            for kernel in package.folder.glob("[0-9]*")
            if of_stack(package.name) and package.registered and package.installed(kernel.name)
        ]
        return Manifest(ours=sorted(ours), modules=modules)

    def keep(self, manifest: Manifest, versions: dict[str, str], lacking: Iterable[str]) -> None:
        manifest.packages |= {name: version for name, version in versions.items() if name not in lacking}
        manifest.lacking = sorted({*manifest.lacking, *lacking} - manifest.packages.keys())
        Changes(check_mode=False).write(self._path, json.dumps(asdict(manifest)))

    def restore_settings(self, manifest: Manifest, installed: Iterable[str], ours: Iterable[Path]) -> None:
        """Nothing is touched unless every package can be put back."""
        if gone := sorted(set(manifest.lacking).difference(installed)):
            raise HostError(
                f"The swap failed, and cannot be rolled back: no repository has the old {', '.join(gone)}.",
                cause="rollback_failed",
                fix="The new packages were left in place. Do not reboot. Fix the first failure, and run again.",
            )
        saved = self.folder / "settings"
        for path in ours:
            path.unlink()
        for copy in filter(Path.is_file, saved.rglob("*")):
            _copy(copy, (self._root / copy.relative_to(saved)).resolve())

    def not_put_back(self, names: Iterable[str], output: str) -> HostError:
        return HostError(
            f"The swap failed, and {', '.join(names)} could not be put back.",
            cause="rollback_failed",
            fix=f"Do not reboot. Fix what the evidence shows, and run again. {self.folder} has the files.",
            output=output,
        )

    def restore_modules(self, manifest: Manifest, runner: Runner) -> None:
        for name, version, kernel in manifest.modules:
            # Packages build them in any order, and a driver that was built before OFED has no nvidia-peermem.
            after = [] if name in DKMS_NAMES[OFED] else list(DKMS_NAMES[OFED])
            module = {"name": [name], "version": version, "kernel": kernel, "after": after}
            options = {**module, "state": "installed", "exclusive": False, "timeout": _BUILD_SECONDS}
            dkms.ensure(options, runner, self._changes, self._root)

    def discard(self) -> None:
        if self.folder.exists() and self._changes.act(f"Delete {self.folder}"):
            self._path.unlink(missing_ok=True)
            shutil.rmtree(self.folder)


def _copy(source: Path, target: Path) -> None:
    Changes(check_mode=False).write(target, source.read_bytes(), stat.S_IMODE(source.stat().st_mode))
