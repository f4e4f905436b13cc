"""Every file that a run leaves has an owner, and the next run repairs each thing that is damaged."""

import json
import re

from tests.faults.looking import PENDING, VERIFIED, read

OPTIONS = {"gpudirect_reboot": "never", "acs_clear": True, "gpudirect_hold_kernel": True}
FILES = "find /boot /etc /opt /root /usr/local /usr/src /var/*/gpudirect -xdev ! -type d 2>/dev/null || true"
OF_PACKAGES = "cat /var/lib/dpkg/info/*.list"
# What the packages' own scripts make.
BY_THEIR_SCRIPTS = re.compile(
    r"/etc/(alternatives|rc\d\.d)/|/usr/src/ofa_kernel/|/usr/local/cuda$"
    r"|/etc/systemd/system/[\w.-]+\.wants/(?!gpudirect)"
)
# Downloads, logs and the record of which packages are ours. They configure nothing, and are not repaired.
RECORDS = re.compile(r"/var/(cache|log)/gpudirect/|/var/lib/gpudirect/packages$")


def owned(host, plan):
    """Where each thing that a role wants lies on the host, by role."""
    found = {"packages": set()}
    for role, wants in ((role, each.get("wants")) for role, each in plan.items() if isinstance(each, dict)):
        if role == "drift" or wants is None or not plan[role]["enabled"]:
            continue
        paths = found[role] = {each["path"] for each in wants.get("files", []) + wants.get("lines", [])}
        if name := wants.get("boot_service", {}).get("name"):
            units = (f"/etc/systemd/system/{at}gpudirect-{name}.service" for at in ("", "multi-user.target.wants/"))
            paths |= {f"/usr/local/libexec/gpudirect/{name}", *units}
        for name in wants.get("kernel_modules", {}).get("name", ()):
            paths |= {f"/etc/{at}.d/gpudirect-{name.replace('-', '_')}.conf" for at in ("modprobe", "modules-load")}
        if "kernel_arguments" in wants:
            paths.add("/etc/default/grub.d/zzzz-gpudirect.cfg")
    for name in (each["name"] for each in plan["repositories"]):
        places = ("keyrings/{}.gpg", "sources.list.d/{}.sources", "preferences.d/00-{}.pref", "apt.conf.d/99-{}.conf")
        found["packages"] |= {"/etc/apt/" + place.format(f"gpudirect-{name}") for place in places}
    found["packages"] |= {f"/etc/dkms/{name}.conf" for name in plan["dkms_overrides"]["present"]}
    found["packages"] |= {f"/usr/local/lib/gpudirect/source-fixes/{name}" for name in ("fix.py", "table.json")}
    builds = {role: f"/var/lib/gpudirect/builds/{role}.json" for role in found if "build" in plan.get(role, ())}
    return found, {role: [path, *json.loads(read(host, f"cat {path}"))["files"]] for role, path in builds.items()}


def entered(run):
    return set(re.findall(r"(?m)^included: gpudirect\.rdma\.(\w+) for", run.output)) - {"rollout", "plan"}


def test_each_file_has_an_owner_which_alone_repairs_it(staged, create, site, tmp_path):
    fresh = create()
    before = set(read(fresh, FILES).splitlines())
    fresh.control("destroy")
    host = create(staged)
    assert site(host, **OPTIONS).outcome == PENDING
    site(host, playbook="playbooks/plan.yml", **OPTIONS)
    settings, builds = owned(host, json.loads((tmp_path / f"{host.name}.plan.json").read_text()))

    new = set(read(host, FILES).splitlines()) - before - set(read(host, OF_PACKAGES).splitlines())
    left = {path for path in new if not (BY_THEIR_SCRIPTS.match(path) or RECORDS.match(path))}
    assert left.difference(*settings.values(), *builds.values()) == set()

    things = [(role, path) for role, paths in settings.items() for path in sorted(paths & left)]
    assert len(things) > 35
    # Any file of a build is found as the last is, and brings the whole build again.
    things += [(role, paths[-1]) for role, paths in builds.items()]
    for number, (role, path) in enumerate(things):
        look = f"stat -c '%a %N' {path}; sha256sum {path}"
        expected = read(host, look)
        edit = f"sed -i '$d' {path}" if number % 2 else f"rm {path}"
        host.run(f"if [ -L {path} ]; then rm {path}; else {edit}; fi")
        assert host.run(look, check=False).stdout.strip() != expected, path
        run = site(host, **OPTIONS)
        assert (run.outcome, read(host, look)) == (PENDING, expected), path
        assert role in entered(run), path
        assert role in builds or entered(run) == {role}, path
    assert entered(site(host, **OPTIONS)) == set()


def test_what_is_stopped_unloaded_or_deleted_on_a_running_host_comes_back(staged, create, site):
    host = create(staged, "--as=vm")
    assert site(host, nccl_enabled=True).check("nccl")["status"] == "pass"
    damage = {
        "systemctl stop nvidia-persistenced": "systemctl is-active nvidia-persistenced",
        "systemctl disable openibd": "systemctl is-enabled openibd",
        "rmmod nvidia_uvm": "test -e /sys/module/nvidia_uvm",
        "rm /dev/gdrdrv": "test -c /dev/gdrdrv",
        "echo 0 >/proc/sys/vm/nr_hugepages": "grep -x 512 /proc/sys/vm/nr_hugepages",
        "sed -i 's/ iommu=pt//' /boot/grub/grub.cfg": "grep iommu=pt /boot/grub/grub.cfg",
        "echo NCCL_IB_HCA=mlx5_9 >/etc/nccl.conf": "grep ==rocep /etc/nccl.conf",
    }
    for harm, sound in damage.items():
        assert host.run(f"{harm}; {sound}", check=False).returncode, harm
        assert site(host, nccl_enabled=True).outcome == VERIFIED, harm
        host.run(sound)
