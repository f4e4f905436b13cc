"""Gives a module the secrets that the plan leaves out, straight from the user's variables."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any

from ansible.plugins.action import ActionBase

from ..module_utils.secrets import HIDDEN, hidden
from .plan.planner import variable_names


class RevealingAction(ActionBase):
    """Runs the module of its own name. The secrets are in no task's arguments, so nothing can show them."""

    _supports_async = True

    def run(self, tmp: None = None, task_vars: Any = None) -> dict[str, Any]:
        result: dict[str, Any] = super().run(tmp, task_vars)
        arguments = dict(self._task.args)
        if HIDDEN in str(arguments):
            values = [self._templar.template(task_vars[name]) for name in variable_names() if name in task_vars]
            arguments = revealed(arguments, values)
        in_background = bool(self._task.async_val) and not self._connection.has_native_async
        result |= self._execute_module(module_args=arguments, task_vars=task_vars, wrap_async=in_background)
        if not in_background:
            self._remove_tmp_path(self._connection._shell.tmpdir)
        return result


def revealed(value: Any, variables: list[Any]) -> Any:
    """Undo `hidden` in each URL that is one of these variables' values, or begins with one."""
    if isinstance(value, Mapping):
        return {key: revealed(item, variables) for key, item in value.items()}
    if isinstance(value, list):
        return [revealed(item, variables) for item in value]
    if isinstance(value, str) and HIDDEN in value:
        for url in sorted(_urls(variables), key=lambda url: -len(hidden(url))):
            if match := re.fullmatch(f"{re.escape(hidden(url))}(/.*)?", value):
                return url + (match[1] or "")
    return value


def _urls(variables: list[Any]) -> Iterator[str]:
    for value in variables:
        items = value if isinstance(value, list | tuple) else [value, *re.split(r",\s*(?=\w+://)", str(value))]
        yield from (str(item).strip().rstrip("/") for item in items if "://" in str(item))
