"""All that the rest of the host code asks of a package manager. The role `packages` is the same seam for changes."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

from ..changes import Changes
from ..commands import Runner
from ..survey.tree import Tree
from .apt import status

# Each file of the package database, with the lines of it that a capture may hold.
DATABASES = {status.FILE: status.KEPT_LINES}


def installed(tree: Tree, watched: re.Pattern[str]) -> tuple[dict[str, str], list[str]]:
    """Each package's version, and the packages that are half installed or, if `watched`, lack a dependency."""
    return status.read(tree, watched)


def compare_repositories(wanted: Sequence[Mapping[str, Any]], runner: Runner, changes: Changes) -> None:
    # Not at the top: a module's code is compiled anew in every run, and a survey needs none of this.
    from .apt import settings

    settings.compare(wanted, runner, changes)
