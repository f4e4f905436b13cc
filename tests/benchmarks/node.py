"""gpudirect-check --passive, on a made-up 8-GPU host with this machine's packages and a long kernel log."""

import shutil
import statistics
import subprocess

from tests.benchmarks.figure import Figure
from tests.unit.machines import GIDS, nic_at
from tests.unit.network.hosts import SHORT, Cabled
from tests.unit.node.installed import install


def cost(argv):
    done = subprocess.run(argv, capture_output=True, text=True, check=False)
    assert "rdma_ports" in done.stdout, done
    user, system, kib = map(float, done.stderr.split())
    return user + system, kib / 1024


def measure(folder):
    host = Cabled(folder, 8)
    shutil.copy("/var/lib/dpkg/status", folder / "var/lib/dpkg/status")
    host.write(
        "var/log/dmesg",
        "".join(f"[{n}.0] mlx5_core {nic_at(n % 8)}: Port module event: Cable plugged\n" for n in range(10_000)),
    )
    for number in range(8):
        host.port(number, gids=[*GIDS, *[(":".join(["0000"] * 8), "")] * 251])
    for pid in range(1, 2001):
        host.write(f"proc/{pid}/comm", "kworker").link(f"proc/{pid}/fd/0", "/dev/null")
    # GNU time, since the peak of a child of this process would count this process's own memory.
    argv = [
        "/usr/bin/time",
        "--quiet",
        "--format=%U %S %M",
        *install(host, roce_qos_enabled=True, **SHORT),
        "--passive",
    ]
    _compiles_the_code, *runs = (cost(argv) for _run in range(4))
    seconds, mib = zip(*runs, strict=True)
    yield Figure("gpudirect-check --passive, 8 GPUs: CPU seconds, the median of three", statistics.median(seconds), 1)
    yield Figure("gpudirect-check --passive, 8 GPUs: MiB", max(mib), 60)
