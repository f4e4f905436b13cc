"""The proof, on stand-ins for both libraries."""

import ctypes
import re
import subprocess

import pytest
from ansible_collections.gpudirect.rdma.plugins.module_utils.loopback import layouts

from tests.unit.machines import GIDS, NIC, NIC_PORT, ROOT_PORT, SWITCH
from tests.unit.verify.loopback_faults import FAULTS

SECOND = "0000:04:00.1"


def proof(server, fault="", **options):
    return server.write("fault", fault).examine(**options)["rdma_loopback"]


def second_port(server, name="mlx5_1"):
    server.nic("1021", SECOND, above=[ROOT_PORT, SWITCH, NIC_PORT])
    return server.rdma(name, SECOND, link_layer="Ethernet", gids=GIDS)


def test_every_port_is_proven_by_every_way_after_the_control(server):
    check = proof(second_port(server))
    assert (check.status, "on all 2 pairs, by peermem and dmabuf" in check.summary) == ("pass", True)
    assert [line.partition(": ")[0].partition(" with ")[2] for line in check.evidence.splitlines()[:-1]] == [
        f"{port}, {memory}"
        for port in ("mlx5_0:1", "mlx5_1:1")
        for memory in ("host memory", "GPU memory by peermem", "GPU memory by dmabuf")
    ]


def test_one_pair_that_fails_fails_the_host(server):
    check = proof(second_port(server, "unlisted0"))
    assert (check.status, check.cause, SECOND in check.devices, NIC in check.devices) == (
        "fail",
        "no_rdma_device",
        True,
        False,
    )


@pytest.mark.parametrize("fault", FAULTS)
def test_each_fault_gets_its_cause(server, fault):
    check, (cause, shown) = proof(server, fault), FAULTS[fault]
    assert (check.status, check.cause, bool(check.fix)) == ("fail", cause, True), check
    assert re.search(shown, check.summary)


def test_a_gpu_that_orders_the_writes_itself_is_not_flushed(server):
    assert proof(server, "ordered").status == "pass"


def test_a_hung_driver_costs_the_time_limit(server):
    check = proof(server, "hang", timeout=3)
    assert (check.cause, "by peermem: time limit" in check.summary) == ("rdma_loopback_hung", True)


@pytest.mark.parametrize("fault", ["no_dmabuf", "no_export"])
def test_dmabuf_may_be_lacking_only_beside_peermem(server, fault):
    assert proof(server, fault).summary.endswith("by peermem.")
    assert proof(server, fault, strict=True, gpudirect_rdma_path="dmabuf").cause == "gpu_memory_not_registrable"
    assert proof(server.unloaded("nvidia_peermem"), fault).status == "fail"


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("exclusive", "A job holds"),
        ("full", "A job holds"),
        ("integrated", "no memory of"),
        ("no_connections", "no reliable"),
    ],
)
def test_a_pair_that_cannot_be_tried_is_no_pass(server, fault, reason):
    check = proof(server, fault)
    assert (check.status, reason in check.summary) == ("skip", True)


def test_soft_roce_proves_nothing_even_beside_a_real_rail(server):
    check = proof(server.rdma("mlx5_1", link_layer="Ethernet", gids=GIDS), gpudirect_rdma_devices="mlx5_0,mlx5_1")
    assert (check.status, "Software RDMA proves no NIC" in check.summary) == ("skip", True)


def test_a_low_rate_only_warns(server):
    server.write("sys/class/infiniband/mlx5_0/ports/1/rate", "99999 Gb/sec\n").set(
        NIC, current_link_speed="9999.0 GT/s"
    )
    check = proof(server.set("0000:03:00.0", current_link_width=0), rates=True)
    assert (check.status, "fabric.yml judges the rate" in check.warning) == ("pass", True)


def test_a_fault_that_the_iommu_logs_during_the_proof_is_the_cause(server):
    line = "DMAR: [DMA Write NO_PASID] Request device [04:00.0] fault addr 0x2000"
    server.program("dmesg", f"echo started; [ ! -e {server.root}/read ] || echo '{line}'; touch {server.root}/read")
    assert proof(server, "blocked").cause == "iommu_translating"


def test_the_layouts_are_those_of_the_real_header():
    facts = []
    for name, kind in vars(layouts).items():
        if name.startswith("ibv_"):
            struct = f"struct {name.removesuffix('_head')}"
            if not name.endswith("_head"):
                facts.append(f"sizeof({struct}) {'<=' if name == 'ibv_port_attr' else '=='} {ctypes.sizeof(kind)}")
            for field in (field for field, _type in kind._fields_ if not field.startswith("_")):
                member = f"wr.rdma.{field}" if name == "ibv_send_wr" and field in ("remote_addr", "rkey") else field
                facts.append(f"offsetof({struct}, {member}) == {getattr(kind, field).offset}")
                if field != "ops":
                    facts.append(f"sizeof((({struct} *)0)->{member}) == {getattr(kind, field).size}")
    source = "#include <infiniband/verbs.h>\n" + "".join(f'_Static_assert({fact}, "{fact}");\n' for fact in facts)
    done = subprocess.run(
        ["cc", "-fsyntax-only", "-xc", "-"], input=source, capture_output=True, text=True, check=False
    )
    assert (len(facts) > 150, done.stderr) == (True, "")
