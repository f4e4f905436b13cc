"""What a V100S on Rocky Linux 9 gets, on its first kernel and on a later one."""

import re


def test_the_host_is_verified_by_all_three_proofs(report):
    passed = {check["id"] for check in report["checks"] if check["status"] == "pass"}
    assert report["status"] == "verified"
    assert {"rdma_loopback", "gdrcopy_sanity", "dpdk_gpudev_test", "cuda_kernel", "peermem", "iommu"} <= passed


def test_the_stream_holds_the_proprietary_580(host):
    assert host.check_output("cat /sys/module/nvidia/version") == "580.126.09"
    assert host.check_output("/usr/sbin/modinfo -F license nvidia") == "NVIDIA"
    assert re.search(r"nvidia-driver +580-dkms \[e\]", host.check_output("sudo dnf -q module list --enabled"))


def test_no_kernel_came_and_no_update_moves_the_stack(host):
    assert host.check_output("sudo rpm -q kernel-core kernel-devel").split() == [
        f"kernel-{name}-6.1.0-1.x86_64" for name in ("core", "devel")
    ]
    update = host.run("sudo dnf --assumeno --best upgrade")
    assert "Problem" not in update.stderr
    assert "kernel-core" in update.stdout
    assert not re.search("nvidia|cuda|doca|mft|mlnx|dkms|verbs", update.stdout.partition("Dependencies resolved")[2])


def test_every_repository_checks_signatures(host):
    files = host.check_output("cat /etc/yum.repos.d/*.repo")
    assert files.count("\ngpgcheck=1") == files.count("\nbaseurl=") == 6


def test_the_newest_kernel_runs_with_every_module(host):
    kernel = host.check_output("ls /lib/modules | sort -V | tail -n 1")
    rows = [row for row in host.check_output("sudo dkms status").splitlines() if kernel in row and "installed" in row]
    assert host.check_output("uname -r") == kernel
    assert sorted(row.partition("/")[0] for row in rows) == ["gdrdrv", "mlnx-ofa_kernel", "nvidia"]


def test_nothing_of_debians_was_used(host):
    assert host.check_output("sudo find /etc/apt /etc/kernel/postinst.d /etc/update-motd.d -name '*gpudirect*'") == ""
    assert host.check_output("systemctl --failed --no-legend") == ""
