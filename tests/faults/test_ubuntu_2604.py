"""What is new in Ubuntu 26.04, on lab hosts: dracut, a small /tmp in memory, and sudo-rs."""

import ansible.release
from packaging.version import Version

from tests.faults.looking import VERIFIED, packages, read, write
from tests.lab.settings import SOURCE

DRACUT = """
sed -i /^update-initramfs/d /etc/kernel/header_postinst.d/lab-hardware
chmod +x /usr/lib/dracut/modules.d/*lab*/*
apt-get update -qq; apt-get install -qq --no-install-recommends dracut
echo 'tmpfs /tmp tmpfs size=2M 0 0' >>/etc/fstab; mount /tmp
"""
SUDO_RS = """
apt-get update -qq; apt-get install -qq --no-install-recommends sudo-rs
ln -s "$(dpkg -L sudo-rs | grep -E 'bin/sudo(-rs)?$' | head -n 1)" /usr/local/bin/sudo
echo admin:hush | chpasswd; sed -i s/NOPASSWD:// /etc/sudoers.d/*
"""


def test_a_host_with_dracut_and_a_small_tmp_is_verified(create, site):
    host = create("--distribution=ubuntu2604-standin", "--profile=h100")
    for path in filter(lambda path: path.is_file(), (SOURCE / "dracut").rglob("*")):
        target = f"/{path.relative_to(SOURCE / 'dracut')}"
        host.run(f"mkdir -p $(dirname {target})")
        write(host, target, path.read_text())
    host.run(DRACUT)

    assert site(host).outcome == VERIFIED

    assert (read(host, "cat /sys/module/nvidia/version")[:3], "initramfs-tools" in packages(host)) == ("595", False)
    assert "gpudirect-nouveau.conf" in read(host, "lsinitrd /boot/initrd.img-$(uname -r)")
    assert site(host).changed == 0


def test_sudo_rs_with_a_password_works_or_is_named(create, site):
    host = create("--distribution=debian13", "--repositories=real")
    host.run(SUDO_RS)
    login = {"playbook": "playbooks/verify.yml", "ansible_become_password": "hush"}

    named = "sudo_rs_prompt" in site(host, **login).outcome[1].values()

    assert named == (Version(ansible.release.__version__) < Version("2.21.6"))
    assert "run" not in site(host, ansible_become_exe="/usr/bin/sudo", **login).outcome[1]
