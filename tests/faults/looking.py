"""Reads a lab host with none of the collection's code."""

import os
import signal
import subprocess
from contextlib import contextmanager

from tests.lab import runs
from tests.lab.archive import mirrored
from tests.lab.distributions import SECURITY_ARCHIVE
from tests.lab.host import ansible_environment
from tests.lab.settings import MIRROR

VERIFIED = ("verified", {})
PENDING = ("pending", {})
# For a test that is about something else, and need not wait for these builds.
NO_BUILDS = {"gdrcopy_enabled": False, "dpdk_gpudev_enabled": False}

_STATE = r"""
dpkg-query --show --showformat='${db:Status-Abbrev} ${Package} ${Version}\n'
! command -v dkms >/dev/null || dkms status
find /etc /usr/local -xdev -type f \( -path '*gpudirect*' -o -path '/etc/apt/*' \) -exec sha256sum {} +
find /usr/local /etc/systemd/system -xdev ! -type d
sed -n 's/^\s*linux\s//p' /boot/grub/grub.cfg
lsinitramfs /boot/initrd.img-* | grep modprobe.d
"""


def state(host):
    """Packages, DKMS modules, our files, apt's settings, units, kernel arguments and the initramfs's blacklists."""
    return set(host.run(_STATE).stdout.splitlines())


def every_file(host):
    """All that a build could touch, but for logs and caches."""
    # Python's first start on a new host compiles the lab's own start-up hook.
    read(host, "python3 -c pass")
    return set(read(host, "find /boot /etc /usr /var/lib/d* -xdev -printf '%p %s %T@\\n'").splitlines())


def packages(host):
    rows = (
        line.split()
        for line in host.run(
            "dpkg-query --show --showformat='${db:Status-Abbrev} ${Package} ${Version}\n'"
        ).stdout.splitlines()
    )
    return {row[1]: row[2] for row in rows if row[0] == "ii"}


def read(host, command):
    return host.run(command).stdout.strip()


def boot_id(host):
    return read(host, "cat /proc/sys/kernel/random/boot_id")


def write(host, path, text):
    host.run(f"cat >{path} <<'END'\n{text}\nEND")


def apt_works(host):
    return (
        not read(host, "dpkg --audit")
        and host.run("apt-get update -qq --error-on=any; apt-get check", check=False).returncode == 0
    )


def add_the_security_suite(host):
    codename = read(host, "dpkg-query -W -f '${Provides}' tzdata | cut -d- -f2")
    source = f"deb {MIRROR}{mirrored(SECURITY_ARCHIVE)} {codename}-security main"
    write(host, "/etc/apt/sources.list.d/security.list", source)


def install_the_newest_kernel(host, *others):
    """Return what apt said. In a container the kernel's own hook leaves GRUB's menu alone."""
    add_the_security_suite(host)
    install = "DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends linux-image-amd64"
    return host.run(f"apt-get update; {install} {' '.join(others)} 2>&1; update-grub").stdout


def newest_kernel(host):
    return read(host, "linux-version list | linux-version sort | tail -n 1")


def loaded_modules(host):
    return set(read(host, "cut -d' ' -f1 /proc/modules").split())


@contextmanager
def started(host, folder, **variables):
    with (folder / "ansible.log").open("a") as log:
        argv = runs.command([host], folder, "site.yml", gpudirect_reboot="never", **variables)
        streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
        with subprocess.Popen(argv, env=ansible_environment(), start_new_session=True, **streams) as playbook:
            try:
                yield playbook
            finally:
                if playbook.poll() is None:
                    os.killpg(playbook.pid, signal.SIGKILL)
