"""The entry that GRUB boots next."""

from __future__ import annotations

import re
import shlex
from dataclasses import dataclass, field

from ...survey.tree import Tree, assignments
from .menu import device, root_of

CONFIG = "/boot/grub/grub.cfg"
# Hosting providers ship files with names such as hoster.cfg, which sort after any number.
DROP_IN = "etc/default/grub.d/zzzz-gpudirect.cfg"


@dataclass
class _Entry:
    """An entry or a submenu of GRUB's menu, with the title and id that `default` may call it by."""

    names: list[str] = field(default_factory=list)
    children: list[_Entry] = field(default_factory=list)
    linux: list[str] = field(default_factory=list)
    initrds: list[str] = field(default_factory=list)
    # Whether GRUB's script for this system's own kernels wrote it.
    own: bool = False


def read(tree: Tree, cmdline: list[str], running: str | None) -> tuple[list[str], str | None]:
    menu, choice = _menu(tree.lines(CONFIG)), _default(tree)
    entry = _follow(menu, choice)
    # GRUB boots the first entry when the default names none.
    linux = (entry or _follow(menu, "0") or _Entry()).linux
    return linux, _fault(tree, entry, choice, cmdline, running) if menu.children else None


def _default(tree: Tree) -> str:
    lines = tree.lines(CONFIG)
    saved = dict(line.partition("=")[::2] for line in tree.lines("/boot/grub/grubenv"))
    default = assignments([line.strip().removeprefix("set ") for line in lines if "set default=" in line]).get(
        "default"
    )
    return saved.get("next_entry") or (saved.get("saved_entry") if default == "${saved_entry}" else default) or "0"


def _fault(tree: Tree, entry: _Entry | None, choice: str, cmdline: list[str], running: str | None) -> str | None:
    if entry is None:
        return f"GRUB's default is `{choice}`, and its menu has no such entry"
    subject = f"GRUB's default entry `{next(iter(entry.names), choice)}`"
    if not entry.linux:
        return f"{subject} does not boot Linux"
    theirs, ours = root_of(entry.linux), root_of(cmdline)
    # An image names its root by label, and its first update-grub names the same device by UUID.
    comparable = not entry.own or theirs.partition("=")[0] == ours.partition("=")[0]
    if theirs and ours and comparable and device(theirs, tree.root) != device(ours, tree.root):
        return f"{subject} boots another system: its root is {theirs}, and this one's is {ours}"
    for path in (entry.linux[0], *entry.initrds):
        name = path.rpartition("/")[2]
        if "$" not in name and not any(map(tree.exists, (f"/boot/{name}", f"/boot/{path}", path))):
            return f"{subject} needs {name}, which is not in /boot"
    if not (entry.initrds or entry.linux[0].endswith(f"-{running}")) and tree.exists(f"/boot/initrd.img-{running}"):
        return f"{subject} has no initramfs, unlike the running kernel"
    return None


def _follow(menu: _Entry, choice: str) -> _Entry | None:
    for step in choice.split(">"):
        found = [child for number, child in enumerate(menu.children) if step in (str(number), *child.names)]
        if not found:
            return None
        menu = found[0]
    return menu


def _menu(lines: list[str]) -> _Entry:
    top = _Entry()
    open_blocks, own = [top], False
    for line in map(str.strip, lines):
        if line.startswith("### BEGIN "):
            own = bool(re.search(r"/\d+_linux(_zfs)? ###$", line))
        elif re.match(r"(menuentry|submenu)\s.*\{$", line):
            entry = _Entry(_names(line), own=own)
            open_blocks[-1].children.append(entry)
            open_blocks.append(entry)
        elif line.endswith("{"):
            open_blocks.append(_Entry())
        elif line == "}" and len(open_blocks) > 1:
            open_blocks.pop()
        elif re.match(r"linux(efi|16)?\s", line):
            # A cloud image's entry has two: without an initramfs, then with one. They name the same kernel.
            open_blocks[-1].linux = line.split()[1:]
        elif re.match(r"initrd(efi|16)?\s", line):
            open_blocks[-1].initrds = [word.strip("'\"") for word in line.split()[1:]]
    return top


def _names(line: str) -> list[str]:
    try:
        words = shlex.split(line)
    except ValueError:
        return []
    return words[1:2] + [
        words[index + 1] for index, word in enumerate(words) if word in ("$menuentry_id_option", "--id")
    ]
