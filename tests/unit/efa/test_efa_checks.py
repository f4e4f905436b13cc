"""The checks that only read, on the gallery's instances. Those that fail a host are in the gallery itself."""

from dataclasses import replace

import pytest
from ansible_collections.gpudirect.rdma.plugins.module_utils.verify import efa, readings
from ansible_collections.gpudirect.rdma.plugins.module_utils.verify.wanted import Wanted

from tests.unit.gallery.catalog import DESIGNS
from tests.unit.gallery.looking import look

DPKG = "var/lib/dpkg/status"
AWS = [name for name in DESIGNS if name.startswith("aws")]


def installed(name, version):
    return f"Package: {name}\nStatus: install ok installed\nVersion: {version}\n\n"


def said(seen):
    assert not seen.failures
    return {name: check.warning for name, check in seen.checks.items() if check.warning}


@pytest.mark.parametrize("name", AWS)
def test_a_sound_instance_has_both_ways_and_its_gpus_share_a_switch_with_their_efas(name, tmp_path):
    seen = look(DESIGNS[name](), tmp_path)
    assert said(seen).keys() <= {"pcie_links"}
    assert seen.checks["efa"].status == "pass"
    assert "peermem and dmabuf" in seen.checks["rdma_path"].summary
    assert {(pair.path, pair.link_layer, pair.kind.transport) for pair in seen.host.pairs} == {("PIX", "EFA", "SRD")}
    # Nothing that could reach the metadata service is started.
    assert {argv[0] for argv, _result in seen.host.runner.calls} <= {
        *("nvidia-smi", "modinfo", "dmesg", "journalctl", "systemctl", "nv-fabricmanager", "ip", "smpquery")
    }


@pytest.mark.parametrize(("name", "release"), [("aws-p4d", "1.19.1"), ("aws-p6", "1.14.0")])
@pytest.mark.parametrize("state", [{"efa_peermem_loads": False}, {"efa_software": "kernel"}])
def test_without_efa_nv_peermem_the_jobs_that_need_it_are_named(name, release, state, tmp_path):
    machine = DESIGNS[name]()
    vars(machine).update(state)
    assert f"aws-ofi-nccl {release} or earlier" in said(look(machine, tmp_path))["rdma_path"]


@pytest.mark.parametrize(("name", "left", "most"), [("aws-p5", 1, 32), ("aws-p5", 31, 32), ("aws-p6", 7, 8)])
def test_an_instance_with_too_few_efas_is_told_so_and_uses_no_other_nic(name, left, most, tmp_path):
    machine = DESIGNS[name]()
    machine.functions = [each for each in machine.functions if each not in machine.efas[left:]]
    seen = look(machine, tmp_path)
    assert f"launched with {left} of its {most} EFAs" in said(seen)["efa"]
    assert {pair.nic for pair in seen.host.pairs} == {each.address for each in machine.efas}
    assert "efa" not in said(look(machine, tmp_path, gpudirect_expect_rails=left))


def test_an_efa_with_no_driver_is_a_rail_and_the_fix_is_its_own(tmp_path):
    machine = DESIGNS["aws-p6"]()
    for nic in machine.efas:
        nic.driver, nic.devices = None, []
    [failure] = look(machine, tmp_path).failures
    assert (failure.cause, len(failure.devices)) == ("no_rdma_device", 8)
    assert "modprobe -a efa" in failure.fix


def test_a_type_without_gpudirect_skips_whatever_its_driver(tmp_path):
    machine = DESIGNS["aws-p4d"]()
    machine.instance, machine.proprietary = "g5.48xlarge", True
    seen = look(machine, tmp_path)
    assert not (seen.failures)
    assert not (seen.plan["blockers"])
    for name in ("rdma_path", "rdma_loopback"):
        assert (seen.checks[name].status, "g5.48xlarge has no GPUDirect" in seen.checks[name].summary) == ("skip", True)


def test_a_counter_that_has_risen_warns_and_names_its_efa(tmp_path):
    machine = DESIGNS["aws-p4d"]()
    counters = machine.rails[2].ports[0].counters
    counters["rx_drops"] = 5
    first = look(machine, tmp_path)
    assert "efa" not in said(first)
    machine.files[readings.PATH] = first.host.readings.as_text()
    counters["rx_drops"] = 12
    seen = look(machine, tmp_path)
    assert "rx_drops rose by 7" in said(seen)["efa"]
    assert seen.checks["efa"].devices == (machine.rails[2].nic.address,)


def test_nccl_without_the_plugin_is_warned_of_tcp(tmp_path):
    machine = DESIGNS["aws-p4d"]()
    machine.files[DPKG] = installed("libnccl2", "2.28.3-1+cuda13.0")
    assert "efa" not in said(look(machine, tmp_path))
    machine.efa_software = "kernel"
    assert "silently uses TCP" in said(look(machine, tmp_path))["efa"]


@pytest.mark.parametrize(
    ("software", "variables", "cause"),
    [("kernel", {}, "nccl_without_efa"), ("kernel", {"efa_enabled": False}, None), (None, {}, None)],
)
def test_nccl_that_the_variables_ask_for_fails_without_the_plugin(software, variables, cause, tmp_path):
    machine = DESIGNS["aws-p4d"]()
    machine.files[DPKG] = installed("libnccl2", "2.28.3-1+cuda13.0")
    machine.efa_software = software or machine.efa_software
    seen = look(machine, tmp_path, nccl_install=True, **variables)
    assert not seen.failures, "The run that is about to install the plugin must not fail first."
    assert efa.check(replace(seen.host, wanted=Wanted(seen.plan, strict=True))).cause == cause


@pytest.mark.parametrize(
    ("line", "causes"),
    [("NCCL_IB_DISABLE=1", []), ("NCCL_IB_HCA=mlx5", []), ("NCCL_NET=IB", ["nccl_rdma_disabled"])],
)
def test_nccl_conf_is_judged_as_the_plugin_reads_it(line, causes, tmp_path):
    machine = DESIGNS["aws-p4d"]()
    machine.files["/etc/nccl.conf"] = f"{line}\n"
    assert [check.cause for check in look(machine, tmp_path, nccl_enabled=True).failures] == causes


@pytest.mark.parametrize(
    ("ids", "release", "own_module", "causes"),
    [
        ("14e4:1760", "44.0-2", False, ["rdma_core_too_old"]),
        ("14e4:1760", "48.0-1", False, []),
        ("14e4:1760", "44.0-2", True, []),
        ("8086:1592", "44.0-2", False, ["rdma_core_too_old"]),
        ("1dd8:1002", "56.1-1", False, ["rdma_core_too_old"]),
        ("15b3:1021", "39.0-1", False, []),
    ],
)
def test_an_rdma_core_that_is_too_old_for_the_rails_is_the_cause(ids, release, own_module, causes, tmp_path):
    machine = DESIGNS["dell-h100-roce"]()
    machine.peermem, machine.files[DPKG] = False, installed("libibverbs1", release)
    for rail in machine.rails:
        rail.nic.ids = ids
    if own_module:
        machine.files["proc/modules"] = "nvidia 1 0 - Live 0x0 (OE)\nbnxt_re 1 0 - Live 0x0 (OE)\n"
    assert [check.cause for check in look(machine, tmp_path).failures] == causes
