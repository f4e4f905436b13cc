"""The proof on EFAs, with the stand-in for libefa."""

import ctypes
import errno
import re
from functools import partial

import pytest
from ansible_collections.gpudirect.rdma.plugins.module_utils.base.tree import Tree
from ansible_collections.gpudirect.rdma.plugins.module_utils.loopback import srd, verbs, worker
from ansible_collections.gpudirect.rdma.plugins.module_utils.loopback.native import Library
from ansible_collections.gpudirect.rdma.plugins.module_utils.loopback.proof import SIZE, HostMemory
from ansible_collections.gpudirect.rdma.plugins.module_utils.model.rail_kinds import LIBEFA
from ansible_collections.gpudirect.rdma.plugins.module_utils.verify import loopback

from tests.unit.gallery.catalog import DESIGNS
from tests.unit.gallery.loading import Loaded
from tests.unit.machines import GPU, NIC

DEVICE = "rdmap4s0"


@pytest.fixture
def instance(server, monkeypatch):
    """The server, with an EFA in place of its ConnectX."""
    monkeypatch.setenv("STAND_IN_RDMA_DEVICES", DEVICE)
    monkeypatch.setenv("STAND_IN_EFA", "read write")
    server.without("sys/class/infiniband", "sys/class/infiniband_verbs", f"sys/bus/pci/devices/{NIC}/infiniband")
    server.set(NIC, vendor="0x1d0f", device="0xefa1", p2p="NVIDIA peermem\n").bind(NIC, "efa")
    server.rdma(DEVICE, NIC, link_layer="Unknown", rate=100).write("sys/class/dmi/id/product_name", "p5.48xlarge\n")
    return server.unloaded("nvidia_peermem").loaded("efa_nv_peermem")


@pytest.fixture
def proof(instance, monkeypatch):
    def prove(efa="read write", fault=""):
        monkeypatch.setenv("STAND_IN_EFA", efa)
        return instance.write("fault", fault).examine()["rdma_loopback"]

    return prove


@pytest.mark.parametrize(("design", "pairs"), [("aws-p4d", 8), ("aws-p5", 32), ("aws-p5en", 16), ("aws-p6", 8)])
def test_each_instance_type_is_proven_by_both_ways(libraries, tmp_path, design, pairs):
    with Loaded(DESIGNS[design]()).for_the_proof(tmp_path) as host:
        check = loopback.check(host)
    assert (check.status, check.warning) == ("pass", None), check
    assert f"all {pairs} pairs, by efa_nv_peermem and dmabuf." in check.summary
    assert ("reads moved them" in check.summary) == (design == "aws-p4d")


@pytest.mark.parametrize(
    ("efa", "fault"), [("read write small_moves", ""), ("read small_moves", ""), ("read", "grace")]
)
def test_an_unusual_efa_passes(proof, efa, fault):
    check = proof(efa, fault)
    assert (check.status, check.warning, "by efa_nv_peermem and dmabuf" in check.summary) == ("pass", None, True)


@pytest.mark.parametrize("efa", ["read", "read write"])
@pytest.mark.parametrize(("fault", "shown"), [("wrong_bytes", "written into it"), ("wrong_read", "read from it")])
def test_wrong_bytes_show_in_each_direction(proof, efa, fault, shown):
    check = proof(efa, fault)
    assert (check.cause, shown in check.summary, check.devices) == ("rdma_wrong_bytes", True, (GPU, NIC))


@pytest.mark.parametrize(
    ("efa", "fault", "cause", "shown", "advice"),
    [
        ("read unreachable", "", "rdma_no_answer", "read into it: .* status 20 .*0xf", "security group"),
        ("read write unknown_peer", "", "nic_loopback_failed", "status 11 .*0xe", "efa lines"),
        ("read write no_handle", "", "nic_loopback_failed", "ibv_create_ah: errno 22", "efa lines"),
        ("read write", "efault", "gpu_memory_not_registrable", "by efa_nv_peermem: .*errno 14", "must be built"),
        ("read write", "attach", "dmabuf_refused", "errno 524", "efa_nv_peermem"),
        ("read write", "blocked", "peer_dma_blocked", "vendor_err 0x89", "stop and start"),
        ("read write", "remote_key", "rdma_key_rejected", "status 10 .*0x7", "installer"),
    ],
)
def test_each_fault_gets_its_cause_and_a_fix_that_suits_an_instance(proof, efa, fault, cause, shown, advice):
    check = proof(efa, fault)
    assert (check.status, check.cause, advice in check.fix) == ("fail", cause, True), check
    assert re.search(shown, check.summary)
    assert not re.search("ACS|firmware|Load nvidia-peermem", check.fix)


def test_without_its_module_the_proof_names_the_jobs_that_need_it(instance, proof):
    instance.set(NIC, p2p="\n").unloaded("efa_nv_peermem").loaded("nvidia_peermem")
    check = proof()
    assert (check.status, "by dmabuf." in check.summary) == ("pass", True)
    assert re.search("efa_nv_peermem .* aws-ofi-nccl 1.19.1", check.summary)


@pytest.mark.parametrize("fault", ["no_dmabuf", "no_export"])
def test_without_dmabuf_it_does_so_too(proof, fault):
    check = proof(fault=fault)
    assert (check.status, check.summary.endswith("by efa_nv_peermem.")) == ("pass", True)
    assert "in no other way need it" in check.warning


def test_no_rate_is_judged(instance, proof, monkeypatch):
    """A ConnectX with this link would fail, since the stand-in never comes near 10% of it."""
    monkeypatch.setenv("STAND_IN_GBPS", "0 0")
    instance.write(f"sys/class/infiniband/{DEVICE}/ports/1/rate", "100000 Gb/sec\n")
    check = proof("read write small_moves")
    assert (check.status, check.warning) == ("pass", None)


@pytest.mark.parametrize(("kind", "efa"), [("g6e.48xlarge", "read write"), ("p5.48xlarge", "")])
def test_an_instance_without_gpudirect_or_without_rdma_owes_no_proof(instance, proof, kind, efa):
    instance.write("sys/class/dmi/id/product_name", kind)
    check = proof(efa, "efault")
    assert (check.status, check.excused) == ("skip", True)


@pytest.mark.parametrize("passive", [False, True])
def test_a_missing_libefa_is_named(instance, monkeypatch, passive):
    load = ctypes.CDLL
    monkeypatch.setattr(ctypes, "CDLL", lambda name, **how: load("libdeleted.so.1" if name == LIBEFA else name, **how))
    failures = [check for check in instance.examine(verify_passive=passive).values() if check.status == "fail"]
    assert {(check.cause, "ibverbs-providers" in check.fix) for check in failures} == {("rdma_library_missing", True)}


def test_the_efas_are_asked_what_they_can_do(instance, monkeypatch):
    instance.link(f"sys/class/infiniband/{DEVICE}/device", f"/sys/bus/pci/devices/{NIC}")

    def asked(**environment):
        for name, value in environment.items():
            monkeypatch.setenv(f"STAND_IN_{name}", value)
        return tuple(srd.ask_efas(Tree(str(instance.root))).values())

    assert [asked(EFA=words) for words in ("read write", "read", "")] == [(True, True), (True, False), (False, False)]
    assert asked(EFA="read write", RDMA_DEVICES="other0") == (True, False)
    instance.bind(NIC, "mlx5_core")
    assert asked() == ()


def _connects(_loop):
    verbs.Loop(Library(verbs.LIBRARY), DEVICE, 1, 0, 0)


def _registers_for_writes(loop):
    loop._access |= verbs.REMOTE_WRITE
    memory = HostMemory()
    loop.register(memory.pointer, SIZE)


def _posts_the_old_way(loop):
    loop._requester, region = loop._pair, verbs.Region(0, 1, 0, 0)
    verbs.Loop._request(loop, verbs.READ, region, region)()


def _asks_for_writes(_loop):
    srd._WITH_READ |= srd._WITH_WRITE
    srd.Loop(Library(verbs.LIBRARY), DEVICE, 1)


def _takes_a_connections_settings(loop):
    loop._pkey_index = 0
    verbs.Loop._connect(loop, loop._pair, 0, srd.layouts.ibv_ah_attr(port_num=1), 1)


@pytest.mark.parametrize(
    ("mistake", "step", "number"),
    [
        (_connects, "ibv_create_qp", errno.EOPNOTSUPP),
        (_registers_for_writes, "ibv_reg_mr", errno.EOPNOTSUPP),
        (_posts_the_old_way, "ibv_post_send", errno.EINVAL),
        (_asks_for_writes, "efadv_create_qp_ex", errno.EOPNOTSUPP),
        (_takes_a_connections_settings, "ibv_modify_qp", errno.EOPNOTSUPP),
    ],
)
def test_the_stand_in_refuses_what_an_efa_without_writes_refuses(instance, monkeypatch, mistake, step, number):
    def work(mistake):
        yield mistake(srd.Loop(Library(verbs.LIBRARY), DEVICE, 1))

    monkeypatch.setenv("STAND_IN_EFA", "read")
    trying = worker.Worker(partial(work, mistake), ())
    assert worker.follow([trying], 10)
    assert (trying.failure.step, trying.failure.errno) == (step, number)
