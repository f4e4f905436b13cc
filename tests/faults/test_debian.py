"""Debian's real driver, whose libraries and open modules are updated apart."""

import re

from tests.faults.looking import NO_BUILDS, PENDING, add_the_security_suite, packages, read


def test_the_open_modules_and_their_libraries_stay_at_one_version(create, site):
    host = create("--profile=h100", "--distribution=debian12", "--repositories=real")
    add_the_security_suite(host)

    assert site(host, gpudirect_reboot="never", **NO_BUILDS).outcome == PENDING

    installed = packages(host)
    names = ("nvidia-open-kernel-dkms", "firmware-nvidia-gsp", "libcuda1", "libnvidia-ml1", "nvidia-smi")
    assert len({installed[name].partition("-")[0] for name in names}) == 1
    assert not re.search(r"(?m)^(Inst|Remv) \S*(nvidia|libcuda)", read(host, "apt-get --simulate dist-upgrade"))
    assert site(host, gpudirect_reboot="never", **NO_BUILDS).changed == 0
