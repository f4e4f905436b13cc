"""What must wait for a host's turn in the rollout, and whether the host is too busy for it."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml

from ...module_utils.survey.activity import DRAINED_MARKER
from ...module_utils.survey.model import Activity
from ..inputs import values
from ..inputs.variables import Settings, Variable, optional
from .context import REBOOT, Context, Section

Sections = Mapping[str, Section]

_SCHEDULERS = ("slurm", "kubernetes")


def _hook(value: Any) -> str:
    """A scheduler's name, or the absolute path of a task file. A broken one would end the playbook mid-rollout."""
    name = values.text(value)
    if name.lower() in _SCHEDULERS:
        return name.lower()
    path = os.path.abspath(os.path.expanduser(name))
    try:
        # Composed and not loaded, since the file may hold tags that only Ansible knows.
        tasks = yaml.compose(Path(path).read_bytes(), yaml.SafeLoader)
    except (OSError, ValueError):
        hint = values.suggestion(name, _SCHEDULERS)
        raise values.BadValueError(f"is not slurm, kubernetes, or a file on the controller{hint}") from None
    except yaml.YAMLError as error:
        raise values.BadValueError(f"is not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(tasks, yaml.SequenceNode) or not tasks.value:
        raise values.BadValueError("is not a list of tasks")
    return path


DRAINED = Variable("gpudirect_drained", values.boolean, False)
DRAIN_HOOK = optional("gpudirect_drain_hook", _hook)
RESUME_HOOK = optional("gpudirect_resume_hook", _hook)
DRAIN_TIMEOUT = Variable("gpudirect_drain_timeout", values.whole_number, 3600)
NODE_NAME = optional("gpudirect_node_name", values.matching(r"\w[\w.-]*", "the name of one node"))
CANARIES = Variable("gpudirect_canaries", values.whole_number, 1)
BATCH = Variable(
    "gpudirect_batch",
    values.matching(r"[1-9]\d*|([1-9]\d?|100)%", "a number of hosts above 0, or a share such as 20%"),
    "20%",
)
MAX_FAILURES = Variable(
    "gpudirect_max_failures", values.matching(r"\d+|(\d\d?|100)%", "a number of hosts, or a share such as 10%"), "10%"
)
VARIABLES = (DRAINED, DRAIN_HOOK, RESUME_HOOK, DRAIN_TIMEOUT, NODE_NAME, CANARIES, BATCH, MAX_FAILURES)


def plan(ctx: Context, sections: Sections) -> Section:
    replaces = {role: what for role, what in _replacements(ctx, sections) if role in ctx.run.staged}
    if obstacle := busy(ctx.survey.activity, ctx.settings, ctx.run.turn):
        cause = busy_cause(ctx.survey.activity)
        for role, what in replaces.items():
            ctx.findings.block(cause, f"This run would replace {what} on a host that is in service. {obstacle}", role)
    drain = ctx.settings[DRAIN_HOOK]
    resume = ctx.settings[RESUME_HOOK] or (drain if drain in _SCHEDULERS else None)
    left_drained = ctx.survey.activity.left_drained
    if left_drained and not resume:
        message = f"An earlier run drained this host. Set {RESUME_HOOK.name}, or resume it and delete {DRAINED_MARKER}."
        ctx.findings.warn("left_drained", message)
    return {
        "replaces": list(replaces.values()),
        "drain": _task_file(drain, "drain"),
        "resume": _task_file(resume, "resume"),
        "left_drained": left_drained,
        "marker": DRAINED_MARKER,
        "drain_timeout": ctx.settings[DRAIN_TIMEOUT],
        "node": ctx.settings[NODE_NAME],
        "jobs": len(ctx.survey.activity.gpu_jobs),
        "canaries": ctx.settings[CANARIES],
        "batch": ctx.settings[BATCH],
        "max_failures": ctx.settings[MAX_FAILURES],
    }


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


def _replacements(ctx: Context, sections: Sections) -> Iterator[tuple[str, str]]:
    """Each role that would take away something that programs may be using now, and what that is."""
    modules, cuda, gdrcopy = ctx.survey.modules, sections["cuda"], sections["gdrcopy"]
    in_service = "nvidia" in modules.loaded or bool(ctx.survey.activity.gpu_jobs)
    ofed_loaded = "ib_core" in modules.loaded and "O" in modules.loaded["ib_core"].taint
    if sections["doca_ofed"].get("install") and (in_service or ofed_loaded):
        yield "doca_ofed", "the RDMA stack"
    # Merely naming the installed driver to apt brings it to its branch's newest version.
    if in_service and (cuda.get("replaces_driver") or ctx.driver.package in cuda.get("install", [])):
        yield "cuda", "the NVIDIA driver"
    releases = {each.version for each in modules.dkms if each.name == "gdrdrv"}
    if "gdrdrv" in modules.loaded and gdrcopy.get("dkms") and releases - {gdrcopy["dkms"]["version"]}:
        yield "gdrcopy", "GDRCopy"


def _task_file(hook: str | None, step: str) -> str | None:
    return f"{hook}_{step}.yml" if hook in _SCHEDULERS else hook
