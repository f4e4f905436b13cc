"""A swap of the driver that fails at each of its steps. After it and a plain reboot, a driver works."""

import shlex
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.faults.looking import PENDING, VERIFIED, apt_works, every_file, packages, read, started, state, write
from tests.lab.standins.drivers import BROKEN

OLD, NEW = "580.126.09", "570.195.03"
SWAP = {"cuda_driver_pkg": "nvidia-driver-570", "doca_ofed_version": "3.3.0", "dpdk_gpudev_enabled": False}


def driver_after_a_reboot(host, site):
    host.control("reboot")
    assert site(host, playbook="playbooks/verify.yml").outcome == VERIFIED
    return read(host, "cat /sys/module/nvidia/version /sys/module/mlx5_core/version").split()


def test_a_driver_that_does_not_compile_changes_nothing(staged, create, site):
    host = create(staged)
    host.run("mount --bind /var/tmp /var/tmp; mount -o remount,bind,noexec /var/tmp")
    before = every_file(host)

    run = site(host, **SWAP | {"cuda_driver_pkg": f"nvidia-driver-{BROKEN[:3]}"})

    assert run.outcome == ("failed", {"plan": "driver_too_old_for_kernel"})
    assert "pci_function_that_was_removed" in run.report["reason"]
    assert every_file(host) == before
    assert driver_after_a_reboot(host, site) == [OLD, "25.10"]


def test_when_dpkg_fails_the_old_driver_and_ofed_come_back(staged, create, site):
    host = create(staged)
    host.run(f"""
        mkdir -p /tmp/theirs/DEBIAN /tmp/theirs/usr/lib/x86_64-linux-gnu; cd /tmp
        touch theirs/usr/lib/x86_64-linux-gnu/libcuda.so.{NEW}
        printf '%s: %s\\n' Package theirs Version 1 Architecture all Maintainer x Description x >theirs/DEBIAN/control
        dpkg-deb --build theirs; dpkg --install theirs.deb; apt-get clean
    """)
    before = state(host)

    run = site(host, **SWAP)

    assert (run.report["status"], run.check("rollback")["status"]) == ("failed", "pass")
    assert "dpkg failed on" in run.check("run")["summary"]
    assert {line for line in state(host) ^ before if not line.startswith("rc ")} == set()
    assert apt_works(host)
    assert "nvidia" not in read(host, "apt-get --simulate dist-upgrade")
    assert driver_after_a_reboot(host, site) == [OLD, "25.10"]


def test_a_run_that_is_killed_in_the_swap_is_finished_by_the_next(staged, create, site, tmp_path):
    host = create(staged)
    write(host, "/run/interrupt.py", Path(__file__).with_name("interrupt.py").read_text())
    moment = shlex.quote(r"nvidia-dkms-570\.postinst")
    with ThreadPoolExecutor(1) as pool, started(host, tmp_path, **SWAP):
        assert pool.submit(host.run, f"timeout 900 python3 /run/interrupt.py {moment}").result().stdout
    assert "nvidia-dkms-580" not in packages(host)

    assert site(host, gpudirect_reboot="never", **SWAP).outcome == PENDING

    assert (apt_works(host), read(host, "ls /var/lib/gpudirect | grep rollback || true")) == (True, "")
    assert driver_after_a_reboot(host, site) == [NEW, "26.01"]
