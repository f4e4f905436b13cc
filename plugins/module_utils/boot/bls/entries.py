"""The boot entries of Enterprise Linux: a file for each kernel, which GRUB's blscfg reads."""

from __future__ import annotations

import re
from dataclasses import dataclass

from ...packages.versions import age
from ...survey.tree import Tree
from ..grub.menu import device, root_of, split_running

CONFIG, FOLDER = "/boot/grub2/grub.cfg", "/boot/loader/entries"
# A kernel that is installed later gets its arguments from here.
LATER = "/etc/kernel/cmdline"


@dataclass(frozen=True)
class Entry:
    id: str
    title: str
    linux: str
    initrds: list[str]
    # With GRUB's variables filled in, where they are known.
    words: list[str]

    @property
    def path(self) -> str:
        return f"{FOLDER}/{self.id}.conf"


def in_use(tree: Tree) -> bool:
    return bool(tree.names(FOLDER, "*.conf")) and bool(re.search(r"(?m)^\s*blscfg\b", tree.text(CONFIG) or ""))


def variables(tree: Tree) -> dict[str, str]:
    preset = re.findall(r'(?m)^\s*set (kernelopts|tuned_\w+)="(.*)"', tree.text(CONFIG) or "")
    saved = (line.partition("=")[::2] for line in tree.lines("/boot/grub2/grubenv") if not line.startswith("#"))
    # tuned adds its two to every entry, whether it sets them or not.
    return {"tuned_params": "", "tuned_initrd": "", **dict(preset), **dict(saved)}


def expanded(text: str, known: dict[str, str]) -> list[str]:
    return split_running(re.sub(r"\$\{?(\w+)\}?", lambda name: known.get(name[1], name[0]), text))


def listed(tree: Tree) -> list[Entry]:
    """In the menu's order, the newest first."""
    known, found = variables(tree), []
    for name in sorted((name.removesuffix(".conf") for name in tree.names(FOLDER, "*.conf")), key=age, reverse=True):
        text = tree.text(f"{FOLDER}/{name}.conf") or ""
        title, linux, initrd, options = (
            " ".join(re.findall(rf"(?m)^{key}[ \t]+(.*?)\s*$", text)) for key in ("title", "linux", "initrd", "options")
        )
        found.append(Entry(name, title, linux, expanded(initrd, known), expanded(options, known)))
    return found


def default(tree: Tree, entries: list[Entry]) -> Entry:
    """GRUB boots the first entry when the default names none, as it does after the kernel that it named has gone."""
    known = variables(tree)
    choice = known.get("next_entry") or known.get("saved_entry") or "0"
    return next(
        (each for number, each in enumerate(entries) if choice in (str(number), each.id, each.title)), entries[0]
    )


def read(tree: Tree, cmdline: list[str]) -> tuple[list[str], str | None]:
    entry = default(tree, listed(tree))
    return [entry.linux, *entry.words], _fault(tree, entry, cmdline)


def _fault(tree: Tree, entry: Entry, cmdline: list[str]) -> str | None:
    subject, theirs, ours = f"GRUB's default entry `{entry.title or entry.id}`", root_of(entry.words), root_of(cmdline)
    if not entry.linux or "0-rescue" in entry.linux:
        return f"{subject} boots no installed kernel"
    if (
        theirs
        and ours
        and theirs.partition("=")[0] == ours.partition("=")[0]
        and device(theirs, tree.root) != device(ours, tree.root)
    ):
        return f"{subject} boots another system: its root is {theirs}, and this one's is {ours}"
    for name in (path.rpartition("/")[2] for path in (entry.linux, *entry.initrds)):
        if "$" not in name and not tree.exists(f"/boot/{name}"):
            return f"{subject} needs {name}, which is not in /boot"
    return None if entry.initrds else f"{subject} has no initramfs"
