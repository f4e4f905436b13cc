"""The traffic class, and what the counters add to a verdict."""

from dataclasses import replace

import pytest
from ansible_collections.gpudirect.rdma.plugins.module_utils.base.tree import Tree
from ansible_collections.gpudirect.rdma.plugins.module_utils.network import counters
from ansible_collections.gpudirect.rdma.plugins.plugin_utils.fabric import legs, signs, verdict
from ansible_collections.gpudirect.rdma.plugins.plugin_utils.fabric.model import GpuPort, Node

from tests.unit import outputs
from tests.unit.fabric.test_describe import GIDS, NIC, described
from tests.unit.standins import runner, write_program
from tests.unit.trees import HostTree


def node(name, number, **rail):
    address = f"10.0.{number}.1"
    own = GpuPort(
        "gpu", "nic", "mlx5_0", 1, "Ethernet", 3, "PIX", 400, address, source=address, mtu=9000, **{"pfc": "3", **rail}
    )
    return Node(name, [own], "peermem", 92, [], 18515, 5, login=f"{name}.example")


def network_check(gbps, sender=None, receiver=None, narrow=(), other=None):
    one, other = node("a", 1), other or node("b", 2)
    seen = {"sender": {"mlx5_0:1": sender or {}}, "receiver": {"mlx5_0:1": receiver or {}}, "narrow": narrow}
    done = []
    for ends, saw in (((one, other), seen), ((other, one), {})):
        orders = legs.orders("a", *ends, 1)
        texts = {
            key: outputs.perftest(gbps, memory=each["sender"]["memory"]) for key, each in orders["transfers"].items()
        }
        done += legs.measured(orders, texts, texts, saw)
    return verdict.checks(replace(one, transfers=done))[0]


@pytest.mark.parametrize(
    ("seen", "words", "fix"),
    [
        ({"receiver": {"out_of_sequence": 9}}, "Packets were lost: b's mlx5_0 out_of_sequence +9.", "drop counters"),
        (
            {"sender": {"rx_prio3_pause": 9}},
            "The network paused the port: a's mlx5_0 rx_prio3_pause +9.",
            "slow receiver",
        ),
        ({"receiver": {"tx_prio3_pause": 9}}, "cannot take data as fast as it arrives", "verify.yml"),
        ({"sender": {"rp_cnp_handled": 9}}, "Congestion marks", "ECN thresholds"),
        (
            {"receiver": {"rx_crc_errors_phy": 2, "out_of_sequence": 9}},
            "A bad cable: b's mlx5_0 rx_crc_errors_phy +2. Packets",
            "replace the cable",
        ),
        ({"sender": {"outbound_pci_stalled_rd_events": 3}}, "PCIe stalls", "ACS"),
        (
            {"sender": {"tx_prio0_bytes": 900, "tx_prio3_bytes": 1}},
            "carried it on priority 0, and has PFC on 3",
            "roce_qos",
        ),
        (
            {"sender": {"tx_prio3_bytes": 900}, "receiver": {"rx_prio0_bytes": 900}},
            "reached b's mlx5_0 on 0",
            "DSCP map",
        ),
        ({"other": node("b", 2, pfc="")}, "a's mlx5_0 has PFC on 3 and b's mlx5_0 has PFC on none", "roce_qos"),
        ({"narrow": ["mlx5_0:1"]}, "10.0.2.1 answers small packets, but none of 9000 bytes", "rails_mtu"),
        (
            {"sender": {"tx_prio3_bytes": 900}},
            "pass mark of 368). Without a third",
            "Check the cable and the switch port",
        ),
    ],
)
def test_a_slow_rail_is_explained(seen, words, fix):
    check = network_check(100, **seen)
    assert (check.cause, words in check.summary, fix in check.fix) == ("network_slow", True, True), check


def test_counters_fail_no_fast_rail():
    assert network_check(390, receiver={"out_of_sequence": 9}).warning is None
    check = network_check(390, sender={"tx_prio0_bytes": 900})
    assert (check.status, "wrong priority" in check.warning) == ("pass", True)


def test_a_counter_that_fell_or_is_missing_says_nothing():
    before, after = (
        {"p": {"reset": 9, "same": 1, "risen": 1}},
        {"p": {"reset": 2, "same": 1, "risen": 4, "new": 7}, "q": {"a": 1}},
    )
    assert signs.rises(before, after) == {"p": {"risen": 3}}


def test_gauges_and_the_programs_own_faults_are_not_read(tmp_path, monkeypatch):
    folder = "sys/class/infiniband/mlx5_0/ports/1"
    HostTree(tmp_path).write(f"{folder}/hw_counters/out_of_buffer", 5).write(f"{folder}/counters/symbol_error", 2)
    write_program(
        tmp_path, "ethtool", "printf 'NIC statistics:\\n  outbound_pci_stalled_rd: 40\\n  rx_prio3_pause: 6\\n'"
    )
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    assert counters.read(Tree(str(tmp_path)), runner(), "mlx5_0", 1, "r0") == {"symbol_error": 2, "rx_prio3_pause": 6}


@pytest.mark.parametrize(
    ("link_layer", "given", "expected"),
    [("Ethernet", {}, ["--tclass=106"]), ("Ethernet", {"fabric_traffic_class": 0}, []), ("InfiniBand", {}, [])],
)
def test_perftest_gets_the_class_that_nccl_has(tmp_path, link_layer, given, expected):
    tree = HostTree(tmp_path).gpu().nic().rdma("mlx5_0", NIC, link_layer=link_layer, gids=GIDS)
    own = described(tree.write("etc/nccl.conf", "NCCL_IB_TC=106"), **given)
    orders = legs.orders("a", own, own, 1)
    for test in (orders["listen"][0], orders["send"][0]):
        assert [word for word in test["arguments"] if "tclass" in word] == expected


@pytest.mark.parametrize(
    ("routes", "address"), [(["10.0.1.0/31"], "b.example"), (["10.0.0.0/16"], "10.0.2.1"), ([], "10.0.2.1")]
)
def test_a_routed_rail_is_met_where_the_main_table_leads(routes, address):
    assert (
        legs.orders("a", replace(node("a", 1), routes=routes), node("b", 2), 1)["send"][0]["arguments"][-1] == address
    )
