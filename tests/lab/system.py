"""The machine that hosts the lab: its programs, root, and the cache."""

from __future__ import annotations

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from .settings import CACHE, PROJECT, STATE

PACKAGE_OF_PROGRAM = {
    "apt-ftparchive": "apt-utils",
    "createrepo_c": "createrepo-c",
    "gpg": "gpg",
    "gpg-agent": "gpg-agent",
    "grub-mkimage": "grub-common",
    "ip": "iproute2",
    "mkfs.ext4": "e2fsprogs",
    "mmdebstrap": "mmdebstrap",
    "qemu-system-x86_64": "qemu-system-x86",
    "rpmbuild": "rpm",
    "ssh": "openssh-client",
    "systemd-nspawn": "systemd-container",
}
GRUB_MODULES = Path("/usr/lib/grub/i386-pc")


class LabError(Exception):
    """Something that the person running the lab has to know or put right."""


def say(message: str) -> None:
    print(f"lab: {message}", file=sys.stderr, flush=True)


def run(*argv: str | Path, cwd: Path | None = None) -> str:
    """Return a program's standard output, or fail with the end of all that it said."""
    done = subprocess.run(argv, cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
    if done.returncode:
        output = "\n".join(done.stdout.splitlines()[-30:] + done.stderr.splitlines()[-30:])
        raise LabError(f"{' '.join(map(str, argv))} exited with {done.returncode}:\n{output}")
    return done.stdout


def write(path: Path, content: str | bytes, mode: int = 0o644) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    path.chmod(mode)


def lab_command(*arguments: str) -> list[str]:
    """The lab's own command line. It runs in the project's folder."""
    return [sys.executable, "-B", "-m", "tests.lab", *arguments]


def become_root() -> None:
    """Start this command again under sudo: loop devices, mounts and containers need root."""
    if os.geteuid() == 0:
        os.umask(0o022)
        os.environ["PATH"] += ":/usr/sbin:/sbin"
        return
    if not shutil.which("sudo"):
        raise LabError("The lab needs root, and there is no sudo.")
    kept = [f"{k}={v}" for k, v in os.environ.items() if k.startswith("GPUDIRECT_LAB_") or k.lower().endswith("_proxy")]
    os.chdir(PROJECT)
    os.execvp("sudo", ["sudo", "env", *kept, *lab_command(*sys.argv[1:])])


def install(*packages: str) -> None:
    if not shutil.which("apt-get"):
        raise LabError(f"The lab runs on Debian or Ubuntu, and needs these packages: {' '.join(packages)}")
    say(f"installing {' '.join(packages)}")
    # Two hosts may be created at once, and apt does not wait for its own lock.
    with exclusively(STATE / "install.lock"):
        run("apt-get", "update")
        run("env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "install", "-y", "--no-install-recommends", *packages)


def install_prerequisites() -> None:
    if os.uname().machine != "x86_64":
        raise LabError("The lab needs an x86-64 machine: its hosts run as containers first.")
    missing = [package for program, package in PACKAGE_OF_PROGRAM.items() if not shutil.which(program)]
    if not GRUB_MODULES.is_dir():
        missing.append("grub-pc-bin")
    if missing:
        install(*missing)


def digest(*inputs: object) -> str:
    """A short hash of values, files and whole folders."""
    result = hashlib.sha256()
    for item in inputs:
        if not isinstance(item, Path):
            result.update(repr(item).encode())
            continue
        for path in [item, *sorted(item.rglob("*"))]:
            if path.is_file() and "__pycache__" not in path.parts:
                result.update(f"{path.relative_to(item)} {path.stat().st_mode & 0o100}".encode() + path.read_bytes())
    return result.hexdigest()[:12]


@contextmanager
def exclusively(lock: Path) -> Iterator[None]:
    lock.parent.mkdir(parents=True, exist_ok=True)
    with lock.open("a") as handle:
        fcntl.flock(handle, fcntl.LOCK_EX)
        yield


def cached(name: str, key: str, build: Callable[[Path], None]) -> Path:
    """The folder that `build` fills, built once for each key. A build that stops half-way is never used."""
    folder, partial = CACHE / name / key, CACHE / name / "partial"
    if folder.exists():
        return folder
    with exclusively(CACHE / name / "lock"):
        if not folder.exists():
            say(f"building {name}; it is kept in {folder}")
            started = time.monotonic()
            remove_tree(partial)
            partial.mkdir()
            build(partial)
            partial.rename(folder)
            say(f"built {name} in {time.monotonic() - started:.0f} s")
    return folder


def remove_tree(folder: Path) -> None:
    run("rm", "-rf", "--one-file-system", folder)


def wait_for(condition: Callable[[], object], seconds: float, failure: str) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise LabError(f"{failure} (waited {seconds:.0f} s)")
        time.sleep(0.3)
