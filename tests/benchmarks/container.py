"""A converged run with no checks beside a one-ping play, on a lab host that is still a container."""

from tests.benchmarks.figure import Figure
from tests.lab import runs
from tests.lab.host import created

AIM = 2.3


def measure(folder):
    with created("bench") as host:

        def play(playbook):
            # Its first reboot would make it an emulated machine, so it stays pending.
            run = runs.play(
                [host], folder, playbook, "--skip-tags=verify", gpudirect_reboot="never", gpudirect_fail_on="failed"
            )
            assert run.returncode == 0, run.output[-4000:]
            return run

        assert play("site.yml").changed
        # A real host compiles each module anew.
        host.run("rm /usr/lib/python3/dist-packages/lab_bytecode.pth")
        pings, sites = zip(
            *[(play("tests/benchmarks/plays/ping.yml"), play("site.yml")) for _round in range(3)], strict=True
        )
    assert not any(run.changed for run in sites)
    ping, site = (min(run.seconds for run in each) for each in (pings, sites))
    yield Figure("In a container, a one-ping play: seconds", ping)
    yield Figure("In a container, converged site.yml with no checks: seconds", site)
    yield Figure(f"The same: times the one-ping play (the aim is {AIM})", site / ping)
