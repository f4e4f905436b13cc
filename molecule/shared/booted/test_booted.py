"""What must hold after every boot, read from the kernel with none of the collection's code."""

import pytest


@pytest.fixture(scope="module")
def modules(host):
    return {line.split()[0] for line in host.check_output("cat /proc/modules").splitlines()}


@pytest.fixture(scope="module")
def gpus(host):
    addresses = [line.split()[0] for line in host.check_output("lspci -Dn -d 10de::0302").splitlines()]
    assert addresses
    return [f"/sys/bus/pci/devices/{address}" for address in addresses]


def test_the_kernel_has_our_arguments_and_its_own(host):
    arguments = host.check_output("cat /proc/cmdline").split()
    assert sorted(arguments[-5:]) == ["console=ttyS0", "intel_iommu=on", "iommu=pt", "mitigations=off", "quiet"]


def test_the_iommu_does_not_translate_for_the_gpus(host, gpus):
    assert {host.check_output(f"cat {gpu}/iommu_group/type") for gpu in gpus} == {"identity"}


def test_nvidia_has_the_gpus(host, gpus):
    assert {host.check_output(f"readlink {gpu}/driver").rpartition("/")[2] for gpu in gpus} == {"nvidia"}


def test_the_stack_is_loaded_and_nouveau_is_not(modules):
    assert {"mlx_compat", "nvidia", "nvidia_peermem", "nvidia_uvm", "gdrdrv"} <= modules
    assert "nouveau" not in modules


def test_gdrdrv_has_its_node_for_every_user(host):
    major = next(line.split()[0] for line in host.check_output("cat /proc/devices").splitlines() if "gdrdrv" in line)
    assert host.check_output("stat -c '%F %a %Hr' /dev/gdrdrv") == f"character special file 666 {major}"


def test_hugepages_are_reserved(host):
    assert host.check_output("cat /sys/kernel/mm/hugepages/hugepages-2048kB/nr_hugepages") == "512"


def test_logins_and_services_can_lock_any_memory(host):
    assert host.check_output("ulimit -l") == "unlimited"
    assert host.check_output("sudo systemd-run --quiet --pipe sh -c 'ulimit -l'") == "unlimited"


def test_the_nic_stack_was_never_restarted_under_a_connection(host):
    assert not host.file("/var/log/openibd-cut-the-link").exists


def test_an_application_links_against_dpdk(host):
    program = "#include <rte_gpudev.h>\nint main(void) { return rte_gpu_count_avail(); }"
    script = (
        "echo %s | cc -w -x c - -o /tmp/application $(sh -lc 'pkg-config --cflags --libs libdpdk') && /tmp/application"
    )
    done = host.run(script, program)
    assert (done.rc, done.stderr) == (0, "")
