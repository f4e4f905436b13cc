"""With our ansible.cfg a task's name shows only once it has ended, so a long one must be announced."""

from pathlib import Path

import yaml

ROOT = Path(__file__).parents[2]
REBOOT = "ansible.builtin.reboot"


def with_the_one_before(tasks):
    for before, task in zip([{}, *tasks], tasks, strict=False):
        yield before, task
        yield from with_the_one_before(task.get("block", []))


def announces_itself(task):
    """A name that ends in a variable gets its time from there."""
    actions = (ROOT / f"plugins/action/{key.removeprefix('gpudirect.rdma.')}.py" for key in task)
    quiet = any(path.exists() and "HostStep" in path.read_text() for path in actions)
    return quiet and task["name"].endswith(("minutes)", "}}"))


def test_long_steps_are_announced():
    files = ROOT.glob("roles/*/tasks/*.yml")
    pairs = [pair for file in files for pair in with_the_one_before(yaml.safe_load(file.read_text()))]
    long = [(before, task) for before, task in pairs if REBOOT in task or task.get("poll")]
    assert long
    silent = (task for before, task in long if "ansible.builtin.debug" not in before and not announces_itself(task))
    assert {task["name"] for task in silent} == set()
