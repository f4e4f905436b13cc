"""Keeps the copies of our modprobe.d files in a kernel's initramfs up to date."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Mapping
from pathlib import Path

from ..changes import Changes
from ..commands import Runner
from ..errors import HostError
from ..kernel.config import MODPROBE
from . import cpio

_KEPT = "The old image was kept."


def uses_dracut(runner: Runner) -> bool:
    """dracut's core can be installed beside initramfs-tools, which is then the one in charge."""
    return bool(runner.which("dracut")) and not (runner.which("update-initramfs") and runner.which("mkinitramfs"))


def refresh(root: Path, kernel: str, wanted: Mapping[str, str], runner: Runner, changes: Changes) -> bool:
    """Rebuild the image unless it holds these files; an empty text stands for no file. Return whether it had to."""
    names = (f"initrd.img-{kernel}", f"initramfs-{kernel}.img")
    image = next((path for name in names if (path := root / "boot" / name).is_file()), None)
    # A kernel that boots without an initramfs reads the real /etc.
    if image is None or _holds(image, wanted, runner):
        return False
    if changes.act(f"rebuild {image}"):
        _rebuild(image.resolve(), kernel, wanted, runner)
        hooks = root / "etc/initramfs/post-update.d"
        if hooks.is_dir():
            # Boot loaders that keep their own copy of the image fetch it here.
            runner.must(["run-parts", f"--arg={kernel}", f"--arg={image}", str(hooks)], timeout=600)
    return True


def _holds(image: Path, wanted: Mapping[str, str], runner: Runner) -> bool:
    found = cpio.read_folder(image, MODPROBE, runner)
    return all(found.get(name, b"") == text.encode() for name, text in wanted.items())


def _rebuild(image: Path, kernel: str, wanted: Mapping[str, str], runner: Runner) -> None:
    # GRUB does not take this name for an image, and the next run overwrites what a killed one left.
    candidate = image.with_name(f".{image.name}~")
    dracut = uses_dracut(runner)
    build = ["dracut", "--force"] if dracut else ["mkinitramfs", "-o"]
    try:
        result = runner.run([*build, str(candidate), kernel], timeout=1800)
        if not result.ok:
            free, needed = shutil.disk_usage(image.parent).free >> 20, image.stat().st_size >> 20
            full = free <= needed or "No space left" in result.output
            raise HostError(
                f"{build[0]} could not rebuild {image}. {_KEPT}",
                fix=f"Make room for a second image of about {needed} MiB in {image.parent}." if full else None,
                output=result.output,
            )
        listing = runner.run(["lsinitrd" if dracut else "lsinitramfs", str(candidate)], timeout=600)
        if not (listing.ok and re.search(r"(^| )init( ->|$)", listing.stdout, re.MULTILINE)):
            raise HostError(f"The new {image} is damaged or has no /init. {_KEPT}", output=listing.stderr)
        if not _holds(candidate, wanted, runner):
            raise HostError(
                f"{build[0]} did not copy {', '.join(wanted)} from /{MODPROBE} into the new {image}. {_KEPT}",
                fix="Look for a hook or a setting of the generator that leaves them out.",
            )
        shutil.copymode(image, candidate)
        with candidate.open("rb") as stream:
            os.fsync(stream.fileno())
        candidate.replace(image)
    finally:
        candidate.unlink(missing_ok=True)
