"""What the plan does where the rails are EFAs, or another vendor's NICs."""

import pytest
from ansible_collections.gpudirect.rdma.plugins.plugin_utils.plan import lock

from tests.unit.efa.instances import in_use, plain
from tests.unit.gallery.hosts_in_use import THOR_2
from tests.unit.plan.planning import answers, blockers, lines_of, live, message, plan_of, steps_of, warnings
from tests.unit.steps import hosts
from tests.unit.steps.roles import calls
from tests.unit.trees import H100, HostTree

AWS = "https://efa-installer.amazonaws.com"
ROCKY = {"os_id": "rocky", "version": "9.6", "kernel": "5.14.0-570.el9_6.x86_64"}
PEERMEM = ["efa-nv-peermem"]


def built_after(plan):
    """What efa_nv_peermem is built again for, or None if the plan leaves it alone."""
    return next((step["after"] for step in steps_of(plan["cuda"], "DkmsModule") if step["name"] == PEERMEM), None)


@pytest.mark.parametrize("system", [{}, ROCKY], ids=["ubuntu", "rocky"])
def test_a_plain_image_gets_the_pinned_installer_before_an_open_driver_and_no_ofed(tmp_path, system):
    plan = hosts.planned(live(plain(tmp_path, **system)), {})
    assert blockers(plan) == []
    assert (plan["rdma_path"], plan["driver"]["flavor"], plan["doca_ofed"]["enabled"]) == ("dmabuf", "open", False)
    assert [url for url in plan["fetches"] if "efa" in url] == [
        f"{AWS}/aws-efa-installer-1.50.0.tar.gz",
        f"{AWS}/aws-efa-installer-1.50.0.tar.gz.sig",
        f"{AWS}/aws-efa-installer.key",
    ]
    assert [role for role in plan["due"]["stage"] if role in ("dkms", "efa", "cuda")] == ["dkms", "efa", "cuda"]
    made = list(calls("efa", {"gpudirect_plan": plan}))
    assert [call.module for call in made] == ["_packages", "_steps", "refresh"]
    assert made[1].steps[0]["fingerprints"] == ["4E9091BCBB97A96B26B15E59A05480B1DD2D3CCC"]
    assert plan["cuda"]["modules"] == ["nvidia", "nvidia-uvm", "efa_nv_peermem"]
    assert built_after(plan) == plan["cuda"]["dkms_names"]
    assert "1 x EFA" in plan["hardware"]
    assert "no_rdma_nic" not in warnings(plan)


@pytest.mark.parametrize(
    ("aws", "variables", "release"),
    [
        ({}, {}, None),
        ({}, {"efa_enabled": True}, None),
        ({}, {"efa_version": "1.43.2"}, None),
        ({}, {"efa_version": " v1.47 "}, "1.47.0"),
        ({}, {"gpudirect_keep_installed": False}, "1.50.0"),
        ({"release": "1.51.0"}, {"gpudirect_keep_installed": False}, None),
        ({"minimal": True}, {}, None),
        ({"minimal": True, "release": "1.51.0"}, {"efa_enabled": "yes"}, "1.51.0"),
        (None, {}, None),
        (None, {"efa_enabled": True}, "1.50.0"),
        ({}, {"nccl_install": True}, None),
        ({"minimal": True}, {"nccl_install": True}, "1.50.0"),
        (None, {"nccl_install": True}, "1.50.0"),
        (None, {"nccl_install": True, "efa_enabled": False}, None),
        (None, {"efa_version": "1.47.0", "efa_enabled": False}, None),
    ],
)
def test_an_image_that_works_gets_the_installer_only_on_request(tmp_path, aws, variables, release):
    plan = plan_of(live(in_use(tmp_path, aws)), **variables)
    assert (blockers(plan), plan["efa"].get("installer")) == ([], release)
    assert ("efa_installer_not_run" in warnings(plan)) == (aws is None and not variables)
    assert ("the EFA's driver" in plan["rollout"]["replaces"]) == bool(release)


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"efa_version": "1.47.0"}, "in service"),
        ({"efa_version": "1.40.0"}, "cannot go back"),
        ({"efa_version": "latest"}, "efa_version"),
        ({"efa_key_fingerprints": "DD2D3CCC"}, "whole fingerprint"),
        ({"doca_ofed_enabled": True}, "OFED would end RDMA"),
    ],
)
def test_what_cannot_be_done_is_a_blocker(tmp_path, variables, cause):
    plan = plan_of(live(in_use(tmp_path, {}).process(70, "python", "/dev/nvidia0")), **variables)
    assert any(cause in each["message"] for each in plan["blockers"])


def test_ofed_is_refused_beside_an_efa_that_has_no_driver_yet(tmp_path):
    assert "ofed_ends_other_rdma" in blockers(plan_of(plain(tmp_path), doca_ofed_enabled=True))


def test_the_proprietary_driver_is_told_to_become_the_open_one(tmp_path):
    tree = in_use(tmp_path, {"loads": False}, packages="nvidia-driver-580", flavor="proprietary")
    assert "cuda_driver_pkg=nvidia-driver-580-open" in message(plan_of(live(tree)), "no_rdma_path")
    # Unless Amazon's driver reaches the GPUs through it.
    for number in (1, 2):
        tree.write(f"sys/bus/pci/devices/0000:{number}4:00.0/p2p", "NVIDIA\n")
    plan = plan_of(live(tree))
    assert (blockers(plan), plan["rdma_path"], plan["cuda"]["modules"]) == ([], "peermem", ["nvidia", "nvidia-uvm"])


def test_a_driver_swap_builds_efa_nv_peermem_in_its_trial_and_its_transaction(tmp_path):
    survey = live(in_use(tmp_path, {}))
    assert built_after(plan_of(survey)) == []
    for roles in ({}, {"roles": ["cuda"]}):
        plan = plan_of(survey, cuda_driver_pkg=590, efa_enabled=False, **roles)
        assert plan["swap"]["needed"]
        assert built_after(plan) == plan["cuda"]["dkms_names"]
        tried = [module["name"] for module in plan["trial"]["modules"] if not module.get("optional")]
        assert tried == [plan["cuda"]["dkms_names"], PEERMEM]


def test_a_module_that_does_not_load_is_mended_on_request(tmp_path):
    survey = live(in_use(tmp_path, {"loads": False}))
    assert built_after(plan_of(survey)) is None
    assert "nvidia" in built_after(plan_of(survey, efa_enabled=True))


def test_the_network_roles_say_that_an_efa_has_no_use_for_them(tmp_path):
    asked = {"roce_qos_enabled": True, "nccl_enabled": True, "rails_subnet": "10.100.{rail}.0/24"}
    survey = live(in_use(tmp_path, {}), interfaces=["ens5"])
    plan = plan_of(survey, rails_host_number=7, **asked)
    assert blockers(plan) == []
    assert [plan[role]["enabled"] for role in ("roce_qos", "rails", "nccl")] == [False] * 3
    said = {tuple(each["roles"]) for each in plan["warnings"] if each["id"] == "not_for_efa"}
    assert said == {("roce_qos",), ("rails",), ("nccl",)}
    plan = plan_of(survey, nccl_enabled=True, nccl_socket_interface="ens5")
    assert (plan["nccl"]["enabled"], lines_of(plan["nccl"])) == (True, ["NCCL_SOCKET_IFNAME==ens5"])


@pytest.mark.parametrize(
    ("instance", "possible"),
    [
        *((name, True) for name in ("p4de.24xlarge", "p5e.48xlarge", "p6e-gb200.36xlarge", "g7e.12xlarge", "")),
        *((name, False) for name in ("g6e.48xlarge", "g5.48xlarge", "p3dn.24xlarge", "p5.4xlarge", "g7e.8xlarge")),
    ],
)
def test_an_instance_type_without_gpudirect_still_gets_its_efa(tmp_path, instance, possible):
    plan = plan_of(plain(tmp_path, instance))
    assert (blockers(plan), plan["rdma_possible"], plan["efa"]["installer"]) == ([], possible, "1.50.0")
    assert ("efa_nv_peermem" in plan["cuda"]["modules"]) == possible


def test_too_few_efas_are_named_and_none_is_no_call_for_a_connectx(tmp_path):
    assert "launched with 1 of its 32 EFAs" in message(plan_of(plain(tmp_path / "one")), "too_few_efas")
    assert "too_few_efas" not in warnings(plan_of(plain(tmp_path / "meant"), gpudirect_expect_rails=1))
    assert "too_few_efas" not in warnings(plan_of(plain(tmp_path / "all", "p4d.24xlarge", efas=4)))
    said = message(plan_of(plain(tmp_path / "none", efas=0)), "no_rdma_nic")
    assert "launched without an EFA" in said
    assert "ConnectX" not in said


@pytest.mark.parametrize("system", [{}, ROCKY], ids=["ubuntu", "rocky"])
def test_nccl_tests_are_built_with_amazons_mpi_and_bring_no_other(tmp_path, system):
    asked = {"nccl_tests_enabled": True, "nccl_install": True}
    for variables, compiler in (({}, "/opt/amazon/openmpi/bin/mpicc"), ({"efa_enabled": False}, "/usr/")):
        section = plan_of(plain(tmp_path / str(len(compiler)), **system), **asked, **variables)["nccl_tests"]
        assert section["build"]["recipe"]["commands"][0][4].startswith(compiler)
        assert any("openmpi" in name for name in section["install"]) == bool(variables)


def test_an_mpi_that_conflicts_with_the_installer_goes_only_if_that_is_allowed(tmp_path):
    survey = live(plain(tmp_path).packages({"libopenmpi-dev": "4.1.6"}))
    preflight = answers(plan_of(survey))
    preflight["groups"]["efa"]["remove"] = ["libopenmpi-dev"]
    assert "libopenmpi-dev" in message(plan_of(survey, preflight=preflight), "removes_other_packages")
    plan = plan_of(survey, preflight=preflight, gpudirect_allow_removal=True)
    assert (blockers(plan), plan["efa"]["remove"]) == ([], ["libopenmpi-dev"])


@pytest.mark.parametrize("name", ["EFA", " efa", "1d0f:EFA2"])
def test_an_image_is_built_for_efas_by_name(tmp_path, name):
    plan = plan_of(HostTree(tmp_path), **hosts.IMAGE | {"gpudirect_target_nic": name})
    assert (blockers(plan), plan["efa"]["installer"], plan["doca_ofed"]["enabled"]) == ([], "1.50.0", False)


def test_a_lock_holds_the_installers_release(tmp_path):
    survey = live(in_use(tmp_path, {}))
    variables = lock.of(survey, {}).variables
    assert variables["efa_version"] == "1.43.2"
    assert plan_of(survey, **variables)["efa"]["installer"] is None


@pytest.mark.parametrize(
    ("ids", "system", "needs"),
    [
        (THOR_2, ("debian", "12"), 48),
        (THOR_2, ("ubuntu", "24.04"), None),
        ("8086:1592", ("ubuntu", "22.04"), 45),
        ("1dd8:1002", ("ubuntu", "24.04"), 60),
    ],
)
def test_a_distributions_rdma_core_that_is_too_old_for_the_rails_is_a_blocker(tmp_path, ids, system, needs):
    tree = HostTree(tmp_path, *system).gpu(H100).pci("0000:40:00.0", ids, "020000").rdma("rail0", "0000:40:00.0")
    plan = plan_of(tree)
    assert blockers(plan) == (["rdma_core_too_old"] if needs else [])
    assert not needs or f"need {needs} or later" in message(plan, "rdma_core_too_old")
    assert blockers(plan_of(tree.write("usr/local/lib/libibverbs.so.1.15.61.0"))) == []
