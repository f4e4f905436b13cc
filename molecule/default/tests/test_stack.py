"""What a V100S on Ubuntu 24.04 gets."""

import re


def test_the_host_is_verified_by_all_three_proofs(report):
    passed = {check["id"] for check in report["checks"] if check["status"] == "pass"}
    assert report["status"] == "verified"
    assert {"rdma_loopback", "gdrcopy_sanity", "dpdk_gpudev_test", "cuda_kernel", "peermem", "iommu"} <= passed


def test_the_driver_is_the_proprietary_580(host):
    assert host.check_output("cat /sys/module/nvidia/version").startswith("580.")
    assert host.check_output("/usr/sbin/modinfo -F license nvidia") == "NVIDIA"
    assert host.service("nvidia-persistenced").is_running


def test_every_login_finds_cuda_12_9(host):
    assert "release 12.9" in host.check_output("sudo -u nobody bash -lc 'nvcc --version'")


def test_the_vendors_tools_pass(host):
    assert "Passed" in host.check_output("gdrcopy_sanity")
    assert host.check_output("nvidia-smi -L").startswith("GPU 0:")


def test_no_upgrade_moves_the_driver_or_breaks_doca(host):
    moved = re.findall(r"(?m)^(?:Inst|Remv) (\S+)", host.check_output("apt-get --simulate dist-upgrade"))
    assert [name for name in moved if re.search("nvidia|cuda|doca|mft|mlnx|dkms", name)] == []


def test_each_dkms_module_is_installed_for_the_running_kernel(host):
    kernel = host.check_output("uname -r")
    rows = host.check_output("sudo dkms status").splitlines()
    assert sorted(row.partition("/")[0] for row in rows) == ["gdrdrv", "mlnx-ofed-kernel", "nvidia"]
    assert all(kernel in row and "installed" in row for row in rows)


def test_no_unit_failed(host):
    assert host.check_output("systemctl --failed --no-legend") == ""
