"""What site.yml, plan.yml and verify.yml cost on a lab host."""

import re
from collections import Counter
from pathlib import Path

from tests.benchmarks.figure import Figure
from tests.lab import runs, upgrades
from tests.lab.host import created
from tests.lab.lifecycle import MIRROR_SERVER

HERE = Path(__file__).parent
# Notes each initramfs that no package asked for.
COUNTER = r"""
cat >/etc/initramfs-tools/hooks/count <<'END'
#!/bin/sh
[ "${1-}" = prereqs ] || [ "${DPKG_MAINTSCRIPT_PACKAGE-}" ] || echo built >>/var/log/initramfs-builds
END
chmod +x /etc/initramfs-tools/hooks/count
touch /var/log/initramfs-builds
"""


def counted(host, folder, playbook):
    """Run a playbook. Return the run and the number of modules that ran on the host."""
    file = folder / "modules"
    file.write_text("")
    environment = {"ANSIBLE_CALLBACK_PLUGINS": str(HERE / "callback_plugins"), "COUNT_MODULES_FILE": str(file)}
    run = runs.play([host], folder, playbook, environment=environment)
    modules = file.read_text().splitlines()
    assert run.returncode == 0, run.output[-4000:]
    assert modules
    return run, len(modules)


def measure(folder):
    with created("bench") as host:
        host.run(COUNTER)
        upgrades.count_builds(host)
        # A real host compiles each module anew.
        host.run("rm /usr/lib/python3/dist-packages/lab_bytecode.pth")
        fresh, _modules = counted(host, folder, "site.yml")
        assert fresh.outcome == ("verified", {})
        yield Figure("Fresh to verified: reboots", fresh.output.count("Reboot, once"), 1)
        builds = Counter(name for name, _where in upgrades.builds(host).elements())
        for module in ("mlnx-ofed-kernel", "nvidia", "gdrdrv"):
            assert builds[module]
            yield Figure(f"Fresh to verified: builds of {module}", builds[module], 1)
        rebuilds = host.run("cat /var/log/initramfs-builds").stdout.split()
        yield Figure("Fresh to verified: initramfs rebuilds that we start", len(rebuilds), 1)

        requests = MIRROR_SERVER.log.read_text().count("\n")
        converged, modules = counted(host, folder, "site.yml")
        yield Figure("Converged site.yml: changed tasks", converged.changed, 0)
        yield Figure("Converged site.yml: remote module runs", modules, 4)
        proof = re.search(r"It took ([\d.]+) s", converged.check("rdma_loopback")["evidence"])
        yield Figure("rdma_loopback on one pair, Soft-RoCE's work included: seconds", float(proof[1]), 2)
        results = re.search(r" ok=(\d+) .* skipped=(\d+)", converged.output)
        yield Figure("Converged site.yml: task results, skipped ones included", sum(map(int, results.groups())), 40)
        yield Figure(
            "Converged site.yml: requests to the mirror", MIRROR_SERVER.log.read_text().count("\n") - requests, 0
        )
        playbooks = ("tests/benchmarks/plays/ping.yml", "site.yml", "playbooks/verify.yml")
        rounds = [[counted(host, folder, playbook)[0].seconds for playbook in playbooks] for _ in range(3)]
        ping, site, verify = map(min, zip(*rounds, strict=True))
        yield Figure("A one-ping play: seconds", ping)
        yield Figure("Converged site.yml, checks included: times a one-ping play", site / ping, 7)
        yield Figure("Converged site.yml, checks included: times verify.yml", site / verify, 1.5)
        yield Figure("plan.yml: remote module runs", counted(host, folder, "playbooks/plan.yml")[1], 2)
        yield Figure("verify.yml: remote module runs", counted(host, folder, "playbooks/verify.yml")[1], 4)
