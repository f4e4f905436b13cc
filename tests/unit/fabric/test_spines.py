"""Across leaves and across rails, on made-up fleets."""

import math
from dataclasses import replace

import pytest
from ansible_collections.gpudirect.rdma.plugins.module_utils.model.network import Neighbour
from ansible_collections.gpudirect.rdma.plugins.plugin_utils.fabric import leaves, schedule

from tests.unit.fabric.wire import host, hosts, play


def on_leaf(leaf, gbps):
    """The rate of a fabric in which that leaf's uplinks give so much."""
    return lambda transfer, _batch, ends: gbps if len(ends) == 2 and leaf in ends else 390


def names(units):
    return [[node.name for node in unit] for unit in units]


def test_the_first_round_stays_under_the_leaves_whatever_the_inventorys_order():
    fleet = hosts(6, per_leaf=3)
    assert schedule.pair([fleet[n] for n in (0, 3, 1, 4, 2, 5)], 1) == [("n0", "n1"), ("n3", "n4"), ("n2", "n5")]


def test_a_cable_that_is_down_or_in_another_units_leaf_changes_no_unit():
    fleet = hosts(6, per_leaf=3, rails=4)
    fleet[0] = replace(fleet[0], cables=fleet[0].cables | {"mlx5_1:1": Neighbour("leaf1-1", "9")})
    del fleet[4].cables["mlx5_2:1"]
    assert names(leaves.units(fleet)) == [["n0", "n1", "n2"], ["n3", "n4", "n5"]]


@pytest.mark.parametrize(("count", "per_leaf"), [(4, 2), (10, 4), (18, 2), (130, 2), (200, 32)])
def test_every_leaf_is_crossed_in_logarithmic_rounds(count, per_leaf):
    played = play(hosts(count, per_leaf))
    assert played.troubles() == {}
    assert len(played.rounds) == 1 + math.ceil(math.log2(math.ceil(count / per_leaf)))
    for own in played.checks().values():
        assert [each.what for each in own["fabric_spines"].figures] == ["Across leaves"] * 2 + ["Across rails"]


@pytest.mark.parametrize(("units", "bad"), [(units, bad) for units in (3, 4, 5, 9) for bad in range(units)])
@pytest.mark.parametrize(("gbps", "cause"), [(None, "spine_unreachable"), (100, "spine_slow")])
def test_a_bad_leaf_is_named_and_no_other(units, bad, gbps, cause):
    fleet = hosts(units * 2, per_leaf=2, spine_percent=None if gbps is None else 50, crosses_rails=False)
    played = play(fleet, on_leaf(f"leaf{bad}-1", gbps))
    assert played.troubles() == {f"n{bad * 2 + n}": [cause] for n in (0, 1)}
    check = played.checks()[f"n{bad * 2}"]["fabric_spines"]
    assert (f"The fault lies with leaf{bad}-1." in check.summary, check.devices) == (True, ("nic1",))
    assert len(played.rounds) <= 2 + math.ceil(math.log2(units))


def test_two_leaves_share_the_blame():
    played = play(hosts(4, per_leaf=2, crosses_rails=False), on_leaf("leaf1-0", None))
    assert played.troubles() == {f"n{n}": ["spine_unreachable"] for n in range(4)}
    assert "Either leaf" in played.checks()["n0"]["fabric_spines"].summary


def test_one_dead_uplink_among_many_does_not_hide_behind_the_flows_that_miss_it():
    def rate(transfer, _batch, ends):
        return None if transfer.across and transfer.sender.host == "n5" and "leaf1-0" in ends else 390

    assert play(hosts(16, 4, crosses_rails=False), rate).troubles() == {
        f"n{n}": ["spine_unreachable"] for n in range(4, 8)
    }


def test_oversubscribed_spines_are_reported_and_pass():
    played = play(hosts(8, per_leaf=2), lambda _transfer, _batch, ends: 390 if len(ends) == 1 else 95)
    assert played.troubles() == {}
    assert {(each.value, each.mark) for each in played.checks()["n0"]["fabric_spines"].figures} == {(95, None)}


def test_flows_that_collide_are_judged_by_their_mean():
    def rate(transfer, _batch, _ends):
        return 195 if transfer.across == "leaves" and transfer.sender.host in ("n0", "n1") else 390

    assert play(hosts(16, per_leaf=8, spine_percent=80), rate).troubles() == {}


@pytest.mark.parametrize(("percent", "word"), [(None, "warning"), (50, "spine_unreachable")])
def test_rails_that_no_switch_joins_fail_only_against_a_mark(percent, word):
    def rate(transfer, _batch, _ends):
        return 390 if transfer.sender.rail.device == transfer.receiver.rail.device else None

    assert play(hosts(4, per_leaf=2, spine_percent=percent), rate).troubles() == {f"n{n}": [word] for n in range(4)}
    assert play(hosts(4, per_leaf=2, spine_percent=percent, crosses_rails=False), rate).troubles() == {}


def test_two_clusters_in_one_inventory_fail_nothing_and_a_unit_that_is_cut_off_does_not_pass():
    def within(*clusters):
        def rate(_transfer, _batch, ends):
            return 390 if any({leaf[4] for leaf in ends} <= set(each) for each in clusters) else None

        return play(hosts(8, per_leaf=2), rate).troubles()

    assert within("01", "23") == {f"n{n}": ["warning"] for n in range(8)}
    assert {name for name, found in within("012", "3").items() if found != ["warning"]} == {"n6", "n7"}
    assert within("012", "3")["n6"] == ["skip"]


def test_unknown_leaves_are_crossed_from_one_half_of_the_inventory_to_the_other():
    played = play(hosts(6, rails=1))
    assert played.rounds[-1][0].pairs == [["n0", "n3"], ["n1", "n4"], ["n2", "n5"]]
    assert "Its leaves are unknown" in played.checks()["n0"]["fabric_spines"].summary


def test_leaves_whose_other_hosts_are_in_use_are_not_passed():
    fleet = [host(number, 2, busy="It is in use." if number > 1 else None) for number in range(4)]
    assert play(fleet).troubles()["n0"] == ["skip"]


def test_one_leaf_and_one_rail_have_no_spine_and_the_user_can_leave_it_out():
    assert play(hosts(2, per_leaf=2, rails=1)).checks()["n0"]["fabric_spines"].applies is False
    off = play(hosts(4, per_leaf=2, spines=False, crosses_rails=False))
    assert ([steps for _round, steps in off.rounds], off.troubles()["n0"]) == ([4], ["skip"])


def test_a_pair_that_meets_again_for_a_retest_crosses_its_rails_once():
    def rate(transfer, _batch, _ends):
        return 1 if transfer.sender.on_gpu and transfer.sender.host == "n0" else 390

    played = play(hosts(2), rate)
    assert len(played.rounds) > 1
    assert [(each.port, each.peer_port) for node in played.nodes for each in node.crossings] == [
        ("mlx5_0:1", "mlx5_1:1"),
        ("mlx5_1:1", "mlx5_0:1"),
    ]
