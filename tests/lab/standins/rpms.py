"""rpm packages, and signed dnf repositories of them."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

import yaml

from ..system import run, write
from .repository import KEYS, Key, Link, Workshop

_SCRIPTS = {"DEBIAN/postinst": "%post", "DEBIAN/prerm": "%preun", "DEBIAN/postrm": "%postun"}
_SETTINGS = (
    "__os_install_post %{nil}",
    "_binary_payload w1.zstdio",
    "_build_id_links none",
    "_rpmfilename %%{NAME}-%%{VERSION}-%%{RELEASE}.%%{ARCH}.rpm",
    # Debian's kernels have two dashes in their release.
    "_wrong_version_format_terminate_build 0",
)


def build(folder: Path, name: str, version: str, root: Path, head: str = "", scripts: str = "") -> Path:
    """Pack all that is under `root`. `version` is [EPOCH:]VERSION-RELEASE."""
    epoch, _colon, rest = version.rpartition(":")
    root.mkdir(parents=True, exist_ok=True)
    leaves = (path for path in root.rglob("*") if path.is_symlink() or path.is_file() or not any(path.iterdir()))
    paths = [f"/{path.relative_to(root)}" for path in leaves]
    owned = sorted(
        {match[0] if (match := re.match(r"/usr/(src/|local/cuda-|lib/linux-)[^/]+", path)) else path for path in paths}
    )
    spec = folder / f"{name}-{rest}.spec"
    fields = (
        f"Name: {name}\nVersion: {rest.partition('-')[0]}\nRelease: {rest.partition('-')[2]}\n"
        + f"Epoch: {epoch}\n" * bool(epoch)
    )
    write(
        spec,
        f"{fields}Summary: Stand-in\nLicense: GPL\nAutoReqProv: no\n{head}%description\n{scripts}%files\n"
        + "\n".join(owned)
        + "\n",
    )
    defines = (
        f"--define={each}"
        for each in (*_SETTINGS, f"_topdir {folder}/top", f"_rpmdir {folder}", f"_dbpath {folder}/db")
    )
    run("rpmbuild", "-bb", "--target=x86_64", f"--buildroot={root}", *defines, spec)
    return folder / f"{name}-{rest}.x86_64.rpm"


class RpmWorkshop(Workshop):
    """Takes what a Debian package is made of, so that both families' stand-ins are the same programs."""

    def package(
        self, name: str, version: str, files: Mapping[str, str | bytes | Link] | None = None, **fields: str
    ) -> Path:
        root, scripts = self.root_of(name), ""
        for path, content in (files or {}).items():
            target = root / re.sub("^lib/", "usr/lib/", path)
            if path in _SCRIPTS:
                scripts += f'{_SCRIPTS[path]}\n[ "$1" != 0 ] || set -- remove\n{content}'
            elif isinstance(content, Link):
                target.parent.mkdir(parents=True, exist_ok=True)
                target.symlink_to(content.target)
            else:
                write(target, content, 0o755 if content[:2] == "#!" else 0o644)
        tags = {
            "Requires" if key == "depends" else key.title(): re.sub(r"[()]", "", value) if key == "depends" else value
            for key, value in fields.items()
        }
        head = "".join(
            f"{tag}: {value.replace('build-essential', 'gcc-c++')}\n" for tag, value in tags.items() if value
        )
        return build(self.folder, name, version, root, head, scripts)

    def root_of(self, name: str) -> Path:
        """What is put here goes into the next package of that name. rpmbuild deletes it."""
        return self.folder / "roots" / name


def sign(packages: Iterable[Path], home: Path, key: str) -> None:
    defines = (f"_gpg_name {key}", f"_gpg_path {home}", "__gpg /usr/bin/gpg", f"_dbpath {home}/rpmdb")
    try:
        run("rpmsign", "--addsign", *(f"--define={each}" for each in defines), *packages)
    finally:
        run("gpgconf", "--homedir", home, "--kill", "gpg-agent")


def index(folder: Path, streams: Mapping[str, Iterable[str]] | None = None) -> None:
    """`streams` are those of the module nvidia-driver, with their packages as NAME-EPOCH:VERSION-RELEASE.ARCH."""
    if streams:
        module = {
            "name": "nvidia-driver",
            "version": 1,
            "context": "0",
            "arch": "x86_64",
            "summary": "Stand-in",
            "description": "Stand-in",
            "license": {"module": ["MIT"]},
        }
        documents = [
            {
                "document": "modulemd",
                "version": 2,
                "data": module | {"stream": stream, "artifacts": {"rpms": sorted(names)}},
            }
            for stream, names in streams.items()
        ]
        default = {
            "document": "modulemd-defaults",
            "version": 1,
            "data": {"module": "nvidia-driver", "stream": "latest-dkms"},
        }
        write(
            folder / "modules.yaml", yaml.safe_dump_all([*documents, default], explicit_start=True, explicit_end=True)
        )
    run("createrepo_c", "--quiet", folder)


def publish(
    folder: Path, packages: Iterable[Path], key: Key | None, streams: Mapping[str, Iterable[str]] | None = None
) -> None:
    folder.mkdir(parents=True)
    for package in packages:
        os.link(package, folder / package.name)
    if key:
        sign(folder.glob("*.rpm"), KEYS, key.fingerprint)
    index(folder, streams)
