"""What the controller spends on a converged run with no checks, beside a one-ping play, on one stand-in host."""

import shutil
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path

from tests.benchmarks.figure import Figure, cpu
from tests.benchmarks.playbooks import IDLE
from tests.fleet.world import Fleet, host


def measure(folder):
    fleet = Fleet(folder, real_roles=True).add(node=host("converged", drifted=False))
    shutil.copy(Path(__file__).parent / "plays/ping.yml", folder / "ansible_collections/gpudirect/rdma/playbooks")

    def seconds(playbook):
        with redirect_stdout(StringIO()):
            spent, run = cpu(lambda: fleet.run("--skip-tags=verify", playbook=playbook, **IDLE))
        assert run.rc == 0, run.output[-4000:]
        return spent

    ping, site = map(min, zip(*[(seconds("ping"), seconds("site")) for _round in range(3)], strict=True))
    yield Figure("A one-ping play: the controller's CPU seconds", ping)
    yield Figure("Converged site.yml, no checks: the controller's CPU seconds", site)
    yield Figure("Converged site.yml, no checks: the controller's CPU, times that play's", site / ping)
