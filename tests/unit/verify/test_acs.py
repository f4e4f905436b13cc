"""The plan for ACS, and the script that the host runs at every boot."""

import runpy
from pathlib import Path

import pytest
from ansible_collections.gpudirect.rdma.plugins.module_utils import topology
from ansible_collections.gpudirect.rdma.plugins.plugin_utils.plan.planner import make_plan

from tests.unit.machines import GPU, GPU_PORT, NIC, NIC_PORT, REDIRECTING, ROOT_PORT, SWITCH, Server
from tests.unit.trees import H100, config_space

clear_acs = runpy.run_path(str(Path(__file__).parents[3] / "roles/acs/files/clear_acs.py"))["main"]
BY_KERNEL, THEIRS = "pci=disable_acs_redir=pci:1000:c010", "pci=disable_acs_redir=0000:80:00.0"
DISK_PORT = "0000:02:02.0"
OBSTACLES = [
    Server.guest,
    lambda s: s.pci("0000:50:00.0", "144d:a80a", "010802", driver="vfio-pci"),
    lambda s: (
        s.write("proc/cpuinfo", "CPU implementer\t: 0x41\n")
        .write("proc/sys/kernel/arch", "aarch64")
        .write("sys/class/dmi/id/product_name", "QEMU Virtual Machine")
    ),
]


@pytest.fixture
def redirecting(tmp_path):
    server = Server(tmp_path).write("run/systemd/system/booted")
    server.bridge(DISK_PORT, "downstream", acs=REDIRECTING, above=[ROOT_PORT, SWITCH])
    server.pci("0000:05:00.0", "144d:a80a", "010802", above=[ROOT_PORT, SWITCH, DISK_PORT])
    server.set(ROOT_PORT, config=config_space("root", REDIRECTING))
    for port in (GPU_PORT, NIC_PORT):
        server.set(port, config=config_space("downstream", REDIRECTING))
    return server


def configs(server):
    return {path.parent.name: path.read_bytes() for path in server.root.glob("sys/bus/pci/devices/*/config")}


def planned(server, **variables):
    plan = make_plan(server.survey(), variables)
    return plan["acs"], {each["id"]: each["message"] for each in plan["warnings"] if "acs" in each["id"]}


def test_only_the_control_words_between_the_peers_change(redirecting):
    before = configs(redirecting)
    assert clear_acs(redirecting.root) == 0
    assert configs(redirecting) == before | dict.fromkeys((GPU_PORT, NIC_PORT), config_space("downstream", 0))


def test_the_script_clears_all_that_the_check_looks_at(redirecting):
    redirecting.bridge("0000:80:01.0", "root", acs=REDIRECTING, complex_="pci0000:80")
    redirecting.gpu(H100, "0000:81:00.0", above=["0000:80:01.0"], complex_="pci0000:80")
    assert topology.acs(redirecting.survey()).root_redirects == [ROOT_PORT, "0000:80:01.0"]
    clear_acs(redirecting.root)
    found = topology.acs(redirecting.survey())
    assert found.switch_redirects + found.root_redirects == []


def test_a_bridge_that_cannot_be_written_fails_the_service_after_the_rest_are_cleared(redirecting, capsys):
    assert clear_acs(redirecting.without(f"sys/bus/pci/devices/{GPU_PORT}/config").root) == 1
    assert GPU_PORT in capsys.readouterr().err
    assert configs(redirecting)[NIC_PORT] == config_space("downstream", 0)


@pytest.mark.parametrize("obstacle", OBSTACLES)
def test_never_on_a_guest_or_beside_one(redirecting, obstacle):
    before = configs(obstacle(redirecting))
    section, warnings = planned(redirecting, acs_clear=True)
    assert (section["clear_at_boot"], "acs_kept" in warnings) == (False, True)
    assert (clear_acs(redirecting.root), configs(redirecting)) == (0, before)


def test_the_plan_announces_the_failure_and_its_cure(redirecting):
    section, warnings = planned(redirecting)
    assert not section["enabled"]
    assert all(word in warnings["acs_enabled"] for word in (GPU_PORT, NIC_PORT, "acs_clear=true"))


def test_under_secure_boot_the_cure_is_a_kernel_argument(redirecting):
    assert "pci=disable_acs_redir" in planned(redirecting.secure_boot())[1]["acs_enabled"]
    plan = make_plan(redirecting.survey(), {"acs_clear": True})
    assert (plan["acs"]["clear_at_boot"], plan["kernel_args"][-1]) == (False, BY_KERNEL)
    assert any(BY_KERNEL in reason for reason in plan["reboot"]["reasons"])


@pytest.mark.parametrize(
    ("staged", "clear", "arguments", "absent"),
    [
        (BY_KERNEL, None, [], []),
        (BY_KERNEL, True, [BY_KERNEL], []),
        (BY_KERNEL, False, [], [BY_KERNEL]),
        (THEIRS, False, [], []),
        (THEIRS, True, [f"{THEIRS};pci:1000:c010"], [THEIRS]),
    ],
)
def test_the_kernel_argument_stays_until_turned_off_and_keeps_the_users_devices(
    redirecting, staged, clear, arguments, absent
):
    redirecting.secure_boot().write("boot/grub/grub.cfg", f"menuentry Linux {{\n linux /vmlinuz '{staged}'\n}}")
    section = planned(redirecting, acs_clear=clear)[0]
    assert (section["arguments"], section["absent"]) == (arguments, absent)


def test_rshim_on_vfio_is_no_guest(redirecting):
    redirecting.pci("0000:50:00.2", "15b3:c2d3", "080100", driver="vfio-pci")
    assert planned(redirecting, acs_clear=True)[0]["clear_at_boot"]
    assert make_plan(redirecting.survey(), {"iommu_mode": "off"})["blockers"] == []
    clear_acs(redirecting.root)
    assert topology.acs(redirecting.survey()).switch_redirects == []


@pytest.fixture
def without_iommu(tmp_path):
    return Server(tmp_path).without(*(f"sys/bus/pci/devices/{address}/iommu_group" for address in (GPU, NIC)))


def foreseen(server, **variables):
    plan = make_plan(server.survey(), variables)
    return {kind: each["message"] for kind in ("blockers", "warnings") for each in plan[kind] if "acs_on" in each["id"]}


def test_a_working_host_is_not_given_an_iommu_that_brings_acs(without_iommu):
    assert all(word in foreseen(without_iommu)["blockers"] for word in (GPU_PORT, "acs_clear", "iommu_mode=unchanged"))
    assert foreseen(without_iommu.unloaded("nvidia", "nvidia_peermem")).keys() == {"warnings"}


@pytest.mark.parametrize("variables", [{"acs_clear": True}, {"iommu_mode": "unchanged"}, {"iommu_mode": "off"}])
def test_each_choice_clears_that_blocker(without_iommu, variables):
    assert foreseen(without_iommu, **variables) == {}


@pytest.mark.parametrize(
    ("files", "comes"),
    [
        ({"sys/firmware/acpi/tables/APIC": ""}, False),
        ({"sys/firmware/acpi/tables/DMAR": ""}, True),
        ({"proc/cmdline": "intel_iommu=on"}, False),
        ({"proc/cpuinfo": "vendor_id : AuthenticAMD"}, False),
        ({"proc/cpuinfo": "vendor_id : AuthenticAMD", "proc/cmdline": "amd_iommu=off"}, True),
    ],
)
def test_acs_comes_only_with_an_iommu_that_our_arguments_start(without_iommu, files, comes):
    for path, text in files.items():
        without_iommu.write(path, text)
    assert bool(foreseen(without_iommu)) is comes


def test_opting_in_clears_once(redirecting):
    section, warnings = planned(redirecting, acs_clear="true")
    assert (section["clear_at_boot"], section["clear_now"], warnings) == (True, True, {})
    clear_acs(redirecting.root)
    assert not planned(redirecting, acs_clear="true")[0]["clear_now"]


@pytest.mark.parametrize(("variables", "kept"), [({}, True), ({"acs_clear": "false"}, False)])
def test_the_service_stays_until_it_is_turned_off(redirecting, variables, kept):
    section, _warnings = planned(redirecting.write("usr/local/libexec/gpudirect/acs"), **variables)
    assert (section["enabled"], section["clear_at_boot"]) == (True, kept)


def test_nccl_conf_is_written_on_request_and_only_with_an_active_port(tmp_path):
    server = Server(tmp_path)
    assert not make_plan(server.survey(), {})["nccl"]["enabled"]
    section = make_plan(server.survey(), {"nccl_enabled": "true"})["nccl"]
    assert (section["enabled"], section["ib_hca"]) == (True, "=mlx5_0:1")
    server.rdma("mlx5_0", NIC, state="1: DOWN")
    assert not make_plan(server.survey(), {"nccl_enabled": "true"})["nccl"]["enabled"]
