"""plan.yml on many captured hosts."""

import json
import os
import subprocess
import sys
import time

from tests.benchmarks.figure import Figure
from tests.lab.host import ansible_environment
from tests.lab.settings import PROJECT
from tests.unit.machines import Server

FORKS = 8


def plan(folder, size):
    """Return the seconds for each host, and the MiB of the largest process."""
    variables = {"ansible_connection": "local", "ansible_python_interpreter": sys.executable}
    variables |= {"gpudirect_root": str(folder / "tree"), "gpudirect_report_dir": str(folder / str(size))}
    hosts = dict.fromkeys(f"gpu{number}" for number in range(size))
    (folder / "fleet.json").write_text(json.dumps({"all": {"hosts": hosts, "vars": variables}}))
    argv = ["ansible-playbook", PROJECT / "playbooks/plan.yml", "-i", folder / "fleet.json", f"--forks={FORKS}"]
    started = time.monotonic()
    with (folder / "fleet.log").open("w") as log:
        process = subprocess.Popen(argv, env=ansible_environment(), stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        _pid, status, usage = os.wait4(process.pid, 0)
    assert status == 0, (folder / "fleet.log").read_text()[-4000:]
    assert len(list((folder / str(size)).glob("*.plan.json"))) == size
    return (time.monotonic() - started) / size, usage.ru_maxrss / 1024


def measure(folder):
    Server(folder / "tree")
    # The short run comes before the long one and after it, since a machine's speed drifts.
    (before, few_mib), (many, many_mib), (after, _mib) = (plan(folder, size) for size in (50, 500, 50))
    few = (before + after) / 2
    yield Figure("plan.yml, 50 captured hosts: seconds for each", few)
    yield Figure("plan.yml, 50 captured hosts: MiB of the largest process", few_mib)
    yield Figure("plan.yml, 500 captured hosts: seconds for each", many, round(few, 3))
    yield Figure("plan.yml, 500 captured hosts: MiB of the largest process", many_mib)
