"""The role doca_gpunetio and its check, from the install to the removal."""

from tests.faults.looking import VERIFIED, boot_id, packages, read

SAMPLE = "/usr/local/bin/doca_gpunetio_simple_receive"


def test_the_sample_is_built_judged_by_its_count_and_removed(create, site):
    host = create("--profile=two-nics")
    variables = {"doca_gpunetio_enabled": True, "dpdk_gpudev_enabled": False}
    assert site(host, **variables).outcome == VERIFIED
    assert 'RegistryDwords: ""' in read(host, "cat /proc/driver/nvidia/params")
    receiver, sender = read(host, "ls /sys/bus/pci/drivers/mlx5_core/*/net/ | grep ^e").split()
    variables |= {"doca_gpunetio_receive_on": receiver, "doca_gpunetio_send_from": sender}
    variables["doca_gpunetio_peer_mapping_override"] = True
    before = boot_id(host)

    run = site(host, **variables)

    assert (run.outcome, run.check("gpunetio_receive")["status"]) == (VERIFIED, "pass")
    assert boot_id(host) != before
    assert 'RegistryDwords: "PeerMappingOverride=1;"' in read(host, "cat /proc/driver/nvidia/params")
    host.run("echo gpunetio_deaf >/run/stand-in-fault")
    run = site(host, **variables)
    assert (run.outcome, run.changed) == (("failed", {"gpunetio_receive": "gpunetio_receive_failed"}), 0)

    host.control("boot", "--as=container")
    assert site(host, playbook="playbooks/remove.yml").returncode == 0
    assert [name for name in packages(host) if "doca" in name] == []
    assert read(host, f"grep -rl PeerMapping /etc/modprobe.d || true; ls {SAMPLE} 2>/dev/null || true") == ""
