"""The way back from a swap of the driver or OFED: the old packages' files, and apt's settings as they were."""

from __future__ import annotations

import json
import shutil
import stat
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from ...changes import Changes
from ...commands import Runner
from ...errors import HostError
from ...kernel import dkms, dkms_tree
from ...source_fixes.table import OFED
from ...survey.footprint import ROLLBACK
from ..stack import of_stack
from . import database, dpkg, locks, resolver, services
from .layout import Layout, read_sources
from .ownership import Record, needed_by
from .repositories import TIMEOUT
from .system import Apt, host_apt
from .trial import Trial


@dataclass
class _Manifest:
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


class Shelf:
    """Where installed packages can still be had: in apt's cache, or from the sources that the host has now."""

    def __init__(self, trial: Trial, versions: Mapping[str, str]) -> None:
        self._apt = trial.as_it_is()
        cache = trial.host.paths.archives
        self._cached = {name: file for name, version in versions.items() if (file := _file(cache, name, version))}
        wanted = {name: version for name, version in versions.items() if name not in self._cached}
        if wanted:
            # A source that is gone only means that its packages are.
            self._apt.update()
        listed = resolver.records(self._apt, wanted)
        self._offered = {name: wanted[name] for name, record in listed.items() if resolver.field(record, "Filename")}
        self.lacking = sorted(wanted.keys() - self._offered.keys())

    def copy_to(self, folder: Path) -> None:
        self._apt.download_packages(self._offered, folder)
        for file in self._cached.values():
            shutil.copy(file, folder)


def ensure(params: Mapping[str, Any], runner: Runner, changes: Changes, warn: Callable[[str], None]) -> dict[str, Any]:
    with host_apt(runner, params["proxy"], TIMEOUT) as host:
        way_back = _WayBack(dpkg.unattended(host), changes)
        if params["state"] == "saved":
            way_back.save(params["packages"], warn)
        restored = way_back.restore() if params["state"] == "restored" else {}
        if params["state"] != "saved":
            way_back.discard()
    return {"restored": restored}


class _WayBack:
    def __init__(self, apt: Apt, changes: Changes) -> None:
        self._apt, self._changes, self._root = apt, changes, apt.paths.root
        self._folder, self._path = self._root / ROLLBACK, self._root / ROLLBACK / "manifest.json"

    def save(self, versions: Mapping[str, str], warn: Callable[[str], None]) -> None:
        """What an interrupted run saved stays: that is the stack that worked."""
        earlier, installed = self._load(), database.installed(self._apt)
        new = {
            name: version
            for name, version in versions.items()
            if name in installed and installed[name].finished and installed[name].version == version
        }
        if earlier:
            later = (Record(self._apt).read().keys() - set(earlier.ours)) | earlier.packages.keys()
            new = {name: version for name, version in new.items() if name not in later}
        if (earlier and not new) or not self._changes.act("\n".join(["Keep a way back", *sorted(new)])):
            return
        manifest = earlier or self._take_stock(installed)
        shelf = Shelf(Trial(self._apt, warn), new)
        shelf.copy_to(self._folder / "packages")
        manifest.packages |= {name: version for name, version in new.items() if name not in shelf.lacking}
        manifest.lacking = sorted({*manifest.lacking, *shelf.lacking} - manifest.packages.keys())
        Changes(check_mode=False).write(self._path, json.dumps(asdict(manifest)))

    def restore(self) -> dict[str, str]:
        manifest = self._load()
        if manifest is None or not self._changes.act("Put the old packages and apt's old settings back"):
            return {}
        with locks.one_transaction(self._apt), services.denied(self._root):
            if gone := sorted(set(manifest.lacking) - database.installed(self._apt).keys()):
                raise HostError(
                    f"The swap failed, and cannot be rolled back: no repository has the old {', '.join(gone)}.",
                    cause="rollback_failed",
                    fix="The new packages were left in place. Do not reboot. Fix the first failure, and run again.",
                )
            self._restore_settings()
            restored = self._restore_packages(manifest)
        for name, version, kernel in manifest.modules:
            # dpkg builds them in any order, and a driver that was built before OFED has no nvidia-peermem.
            module = {"name": [name], "version": version, "kernel": kernel, "after": [OFED] * (name != OFED)}
            options: dict[str, Any] = {**module, "state": "installed", "exclusive": False, "timeout": TIMEOUT}
            dkms.ensure(options, self._apt.runner, self._changes, self._root)
        return restored

    def discard(self) -> None:
        if self._folder.exists() and self._changes.act(f"Delete {self._folder}"):
            self._path.unlink(missing_ok=True)
            shutil.rmtree(self._folder)

    def _load(self) -> _Manifest | None:
        return _Manifest(**json.loads(self._path.read_text())) if self._path.exists() else None

    def _take_stock(self, installed: Mapping[str, database.Package]) -> _Manifest:
        shutil.rmtree(self._folder, ignore_errors=True)
        self._folder.parent.mkdir(parents=True, exist_ok=True)
        # The settings may hold passwords.
        self._folder.mkdir(mode=0o700)
        for path in {*Layout.of_host(self._apt.paths).present(), *read_sources(self._apt.paths)}:
            _copy(path, self._folder / "settings" / path.relative_to(self._root))
        modules = [
            [package.name, package.version, kernel.name]
            for package in sorted(dkms_tree.known(self._root), key=lambda package: package.name != OFED)
            for kernel in package.folder.glob("[0-9]*")
            if of_stack(package.name) and package.registered and package.installed(kernel.name)
        ]
        return _Manifest(
            automatic=self._apt.limited_to({}).read("apt-mark", "showauto").split(),
            held=[name for name, package in installed.items() if package.held],
            ours=sorted(Record(self._apt).read()),
            modules=modules,
        )

    def _restore_settings(self) -> None:
        saved = self._folder / "settings"
        for path in Layout.of_host(self._apt.paths).present():
            path.unlink()
        for copy in filter(Path.is_file, saved.rglob("*")):
            _copy(copy, (self._root / copy.relative_to(saved)).resolve())

    def _restore_packages(self, manifest: _Manifest) -> dict[str, str]:
        """With dpkg itself, since apt takes no order while dependencies are broken."""
        record, now = Record(self._apt), database.installed(self._apt)
        old = {
            name: version
            for name, version in manifest.packages.items()
            if not (name in now and now[name].version == version and now[name].finished)
        }
        new = (record.read().keys() & now.keys()) - {*manifest.ours, *manifest.packages}
        needed = needed_by(now.keys() - new - old.keys(), now)
        going = [name for name in new if (of_stack(name) or name not in needed) and not resolver.is_vital(name, now)]
        files = [str(_file(self._folder / "packages", name, version)) for name, version in old.items()]
        results = [dpkg.run(self._apt, "--remove", "--force-depends", *going)] if going else []
        # A second pass installs what had to wait for another package to be configured.
        for _pass in range(2 if files else 0):
            results.append(dpkg.run(self._apt, "--install", "--auto-deconfigure", "--force-hold", *files))
            if results[-1].ok:
                break
        results.append(dpkg.run(self._apt, "--configure", "--pending"))
        now = database.installed(self._apt)
        marker = self._apt.limited_to({})
        for mark, names in (("auto", manifest.automatic), ("hold", manifest.held)):
            if marked := [name for name in old if name in names and name in now]:
                marker.read("apt-mark", mark, *marked)
        record.add(name for name in old if name in manifest.ours)
        record.settle(now, set())
        if failed := [
            name for name in old if not (name in now and now[name].finished and now[name].version == old[name])
        ]:
            raise HostError(
                f"The swap failed, and {', '.join(failed)} could not be put back.",
                cause="rollback_failed",
                fix=f"Do not reboot. Fix what the evidence shows, and run again. {self._folder} has the files.",
                output="\n".join(result.output for result in results),
            )
        return old


def _file(folder: Path, name: str, version: str) -> Path | None:
    package, _colon, architecture = name.partition(":")
    return next(folder.glob(f"{package}_{version.replace(':', '%3a')}_{architecture or '*'}.deb"), None)


def _copy(source: Path, target: Path) -> None:
    Changes(check_mode=False).write(target, source.read_bytes(), stat.S_IMODE(source.stat().st_mode))
