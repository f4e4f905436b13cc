"""Runs the shell scripts that go onto a host, with their system folders moved under a made-up tree."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from tests.unit.standins import write_program
from tests.unit.trees import KERNEL, HostTree

DKMS_SCRIPT = Path(__file__).parents[3] / "roles/gdrcopy/files/gdrdrv-dkms-build.sh"
HUGEPAGES = Path(__file__).parents[3] / "roles/dpdk_gpudev/files/hugepages.sh"
POOL = "hugepages/hugepages-2048kB/nr_hugepages"


def run(tree, script, *arguments):
    moved = re.sub(r"(?<=[ \"=])(?=/(sys|proc|lib|usr|var)/)", str(tree.root), script)
    environment = {"PATH": f"{tree.root}/bin:{os.environ['PATH']}"}
    command = ["sh", "-c", moved, "script", *arguments]
    return subprocess.run(command, cwd=tree.root, env=environment, capture_output=True, text=True, check=False)


def reserve(tree, megabytes, pools):
    tree.write("proc/meminfo", "MemTotal: 8388608 kB\nHugepagesize:       2048 kB\n").write(f"sys/kernel/mm/{POOL}", 0)
    for node, pages in enumerate(pools):
        tree.write(f"sys/devices/system/node/node{node}/{POOL}", pages)
        tree.write(f"sys/devices/system/node/node{node}/meminfo", f"Node {node} MemTotal:  4194304 kB\n")
    assert run(tree, HUGEPAGES.read_text().replace("MEGABYTES", str(megabytes))).returncode == 0
    return tree.survey().builds.hugepages_mb


def test_hugepages_grow_near_the_devices_and_never_shrink(tmp_path):
    tree = HostTree(tmp_path).gpu(numa_node=1).nic(numa_node=2).pci("0000:01:00.0", "8086:1521", "020000", numa_node=0)
    assert reserve(tree, 1024, [0, 10, 900]) == {"all": 0, "node0": 0, "node1": 1024, "node2": 1800}


def test_without_numa_the_common_pool_grows_but_leaves_room_to_boot(tmp_path):
    assert reserve(HostTree(tmp_path).gpu(numa_node=-1), 99999, []) == {"all": 6144}


@pytest.fixture
def sources(tmp_path):
    write_program(tmp_path / "bin", "modinfo", 'sed -n "s/^$2: //p" "$3"')
    write_program(tmp_path / "bin", "make", 'echo "$@"')
    return HostTree(tmp_path).write("usr/src/nvidia-590.1/nvidia/nv-p2p.c", 'MODULE_LICENSE("NVIDIA");')


@pytest.mark.parametrize(
    ("name", "license_", "flag", "flavor"),
    [
        ("nvidia", "Dual MIT/GPL", "y", "open"),
        ("nvidia-current", "NVIDIA", "", "proprietary"),
        ("nvidia-current-open", "Dual MIT/GPL", "y", "open"),
    ],
)
def test_gdrdrv_is_built_for_the_installed_driver_and_not_a_stale_source(sources, name, license_, flag, flavor):
    sources.write(f"usr/src/{name}-535.2/nvidia/nv-p2p.c")
    sources.on_disk(f"updates/dkms/{name}.ko.zst", modinfo=f"version: 535.2\nlicense: {license_}\n")
    sources.on_disk(f"updates/dkms/{name}-uvm.ko.zst", f"updates/dkms/{name}.ko.zst")
    made = run(sources, DKMS_SCRIPT.read_text(), KERNEL, "abc").stdout
    assert made.endswith(f"/usr/src/{name}-535.2/nvidia NVIDIA_IS_OPENSOURCE={flag}\n")
    assert f'"535.2 {flavor} abc"' in (sources.root / "gdrdrv.c").read_text()


def test_on_a_new_kernel_gdrdrv_is_built_for_the_driver_that_dkms_will_build(sources):
    sources.write("usr/src/nvidia-580.9/nvidia/nv-p2p.c", 'MODULE_LICENSE("Dual MIT/GPL");')
    sources.link("var/lib/dkms/nvidia/580.9/source", sources.root / "usr/src/nvidia-580.9")
    assert run(sources, DKMS_SCRIPT.read_text(), KERNEL, "abc").returncode == 0
    assert '"580.9 open abc"' in (sources.root / "gdrdrv.c").read_text()


def test_without_driver_source_the_build_says_so(tmp_path):
    assert "no NVIDIA driver source" in run(HostTree(tmp_path), DKMS_SCRIPT.read_text(), KERNEL, "abc").stderr
