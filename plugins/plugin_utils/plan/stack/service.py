"""Whether a host may be taken out of service."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import yaml

from ....module_utils.survey.model import Activity
from ...inputs import values
from ...inputs.variables import REBOOT, Settings, Variable, optional

SCHEDULERS = ("slurm", "kubernetes")


def _hook(value: Any) -> str:
    """A scheduler's name, or the absolute path of a task file. A broken one would end the playbook mid-rollout."""
    name = values.text(value)
    if name.lower() in SCHEDULERS:
        return name.lower()
    path = os.path.abspath(os.path.expanduser(name))
    try:
        # Composed and not loaded, since the file may hold tags that only Ansible knows.
        tasks = yaml.compose(Path(path).read_bytes(), yaml.SafeLoader)
    except (OSError, ValueError):
        hint = values.suggestion(name, SCHEDULERS)
        raise values.BadValueError(f"is not slurm, kubernetes, or a file on the controller{hint}") from None
    except yaml.YAMLError as error:
        raise values.BadValueError(f"is not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(tasks, yaml.SequenceNode) or not tasks.value:
        raise values.BadValueError("is not a list of tasks")
    return path


DRAINED = Variable("gpudirect_drained", values.boolean, False)
DRAIN_HOOK = optional("gpudirect_drain_hook", _hook)
RESUME_HOOK = optional("gpudirect_resume_hook", _hook)
NODE_NAME = optional("gpudirect_node_name", values.matching(r"\w[\w.-]*", "the name of one node"))


def busy(activity: Activity, settings: Settings, turn: str | None = None) -> str | None:
    """Why the host may not be taken out of service, with what to do about it."""
    if settings[REBOOT] == "force" or (turn == "ahead" and settings[DRAIN_HOOK]):
        return None
    if activity.gpu_jobs:
        return f"Jobs are using its GPUs ({', '.join(activity.gpu_jobs)}): let them end, or set {REBOOT.name}=force."
    if activity.schedulers and not (settings[DRAINED] or turn == "drained"):
        hook = f", or set {DRAIN_HOOK.name}" if turn == "ahead" else ""
        return f"It runs {' and '.join(activity.schedulers)}: drain it and run again with {DRAINED.name}=true{hook}."
    return None


def busy_cause(activity: Activity) -> str:
    return "gpu_busy" if activity.gpu_jobs else "not_drained"
