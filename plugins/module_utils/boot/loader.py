"""All that the rest of the host code asks of a boot loader."""

from __future__ import annotations

from ..changes import Changes
from ..commands import Runner
from ..survey.tree import Tree
from .grub import default, kernels


def is_known(tree: Tree) -> bool:
    return tree.exists(default.CONFIG)


def next_entry(tree: Tree, cmdline: list[str], running: str | None) -> tuple[list[str], str | None]:
    """The kernel and the arguments that boot next, and why that is not known to boot this system."""
    return default.read(tree, cmdline, running)


def kernels_in_order(tree: Tree) -> list[str]:
    """The releases of the kernels in /boot that it would offer, the newest last."""
    return kernels.oldest_first(name.partition("-")[2] for name in tree.names("/boot", "vmlinu[xz]-*"))


def has_our_arguments(tree: Tree) -> bool:
    return tree.exists(f"/{default.DROP_IN}")


def set_arguments(present: list[str], absent: list[str], runner: Runner, changes: Changes) -> None:
    # Not at the top: a module's code is compiled anew in every run, and a survey needs none of this.
    from .grub import cmdline

    options = {"present": present, "absent": absent, "reset": False, "regenerate": True, "root": "/"}
    cmdline.ensure(options, runner, changes)
