"""A lock of one host gives a fresh one the same versions, though the repositories hold newer ones."""

import yaml

from tests.faults.looking import PENDING, packages

STAGE = {"gpudirect_reboot": "never"}
# A release whose first update the stand-in repository still has.
FIRST_UPDATE = "12.9.0-1"


def stack(host):
    return {
        name: version
        for name, version in packages(host).items()
        if "nvidia" in name or "cuda" in name or "doca" in name
    }


def test_a_fresh_host_gets_exactly_the_locked_versions_or_a_blocker(create, site, tmp_path):
    first = create()
    assert site(first, cuda_driver_version="580.82.07", doca_ofed_version="3.3.0", **STAGE).outcome == PENDING
    parts = [name for name in stack(first) if name.endswith("-12-9")]
    first.run(f"apt-get install -qq --allow-downgrades {' '.join(f'{name}={FIRST_UPDATE}' for name in parts)}")
    good = stack(first)
    assert "is installed, but not loaded" in site(first, playbook="playbooks/lock.yml").output
    first.control("boot", "--as", "vm")
    assert site(first, playbook="playbooks/lock.yml").returncode == 0
    first.control("destroy")
    lock = yaml.safe_load((tmp_path / "lock.yml").read_text())
    assert [lock[f"{name}_version"] for name in ("cuda_driver", "cuda", "doca_ofed", "gdrcopy", "dpdk_gpudev")] == [
        "580.82.07",
        "12.9",
        "3.3.0",
        "2.5.2",
        "26.03",
    ]

    fresh = create()
    other = lock | {"gpudirect_expect_kernel": f"{lock['gpudirect_expect_kernel']}-other"}
    assert site(fresh, **other, **STAGE).outcome == ("failed", {"plan": "kernel_not_as_expected"})
    # The fresh host stays a container, which runs this machine's kernel.
    del lock["gpudirect_expect_kernel"]
    gone = lock | {"cuda_toolkit_packages": lock["cuda_toolkit_packages"] | {"cuda-nvcc-12-9": "12.9.0-7"}}
    run = site(fresh, **gone, **STAGE)
    assert (run.outcome, stack(fresh)) == (("failed", {"plan": "packages_unavailable"}), {})
    assert "No repository has version 12.9.0-7 of cuda-nvcc-12-9" in run.report["reason"]
    assert (site(fresh, **lock, **STAGE).outcome, stack(fresh)) == (PENDING, good)
    assert site(fresh, **lock, **STAGE).changed == 0

    fresh.run("apt-get install -qq --only-upgrade cuda-nvcc-12-9")
    check = site(fresh, playbook="playbooks/verify.yml", **lock).check("named_versions")
    assert (check["cause"], f"cuda-nvcc-12-9 is 12.9.1-1, not {FIRST_UPDATE}" in check["summary"]) == (
        "version_drift",
        True,
    )
    assert (site(fresh, **lock, **STAGE).outcome, stack(fresh)) == (PENDING, good)
