"""Plays whole runs on made-up fleets, with a stand-in wire in place of perftest."""

from dataclasses import replace

import pytest
from ansible_collections.gpudirect.rdma.plugins.plugin_utils.fabric import legs, schedule, verdict
from ansible_collections.gpudirect.rdma.plugins.plugin_utils.fabric.model import GpuPort, Node
from hypothesis import given
from hypothesis import strategies as st

from tests.unit import outputs

MR_FAILED = "allocated GPU buffer address at 0x1\nCouldn't allocate MR\nfailed to create mr\n"


def node(name, path="PIX", memory="peermem", link_layer="InfiniBand", rails=(0, 1)):
    made = [GpuPort(f"gpu{n}", f"nic{n}", f"mlx5_{n}", 1, link_layer, None, path, 400, name) for n in rails]
    return Node(name, made, memory, 92, [], 18515, 5)


def fleet(count):
    return [node(f"n{n}") for n in range(count)]


def play(nodes, speed=lambda end, direction: 390, together=400):
    """`speed` is what one end can do, or None if it cannot register its memory. Returns each host's two checks."""
    state = {each.name: each for each in nodes}
    for round_ in (1, 2, 3):
        pairs = schedule.pair(state.values(), round_)
        hosts = [host for pair in pairs for host in set(pair)]
        assert len(hosts) == len(set(hosts))
        for sender, receiver in (leg for pair in pairs for leg in dict.fromkeys([pair, pair[::-1]])):
            orders = legs.orders(sender, state[sender], state[receiver], round_)
            sent, heard = {}, {}
            for key, each in zip(
                orders["transfers"], schedule.transfers(state[sender], state[receiver], round_), strict=True
            ):
                rates = [speed(each.sender, "send"), speed(each.receiver, "receive")]
                limit = together if each.sender.on_gpu and each.receiver.on_gpu else 400
                for texts, end, rate in zip((sent, heard), (each.sender, each.receiver), rates, strict=True):
                    broken = MR_FAILED if rate is None else "Failed to exchange data"
                    texts[key] = broken if None in rates else outputs.perftest(min(*rates, limit), memory=end.memory)
            for host in {sender, receiver}:
                state[host] = replace(state[host], transfers=state[host].transfers + legs.measured(orders, sent, heard))
    return {name: verdict.checks(each) for name, each in state.items()}


def causes(results):
    return {name: found for name, checks in results.items() if (found := [c.cause for c in checks if c.cause])}


def statuses(checks):
    return [check.status for check in checks]


@given(st.integers(2, 9))
def test_a_sound_fleet_of_any_size_passes(count):
    assert all(statuses(checks) == ["pass", "pass"] for checks in play(fleet(count)).values())


@given(st.data(), st.integers(3, 8), st.sampled_from(["send", "receive"]), st.sampled_from(["network", "gpudirect"]))
def test_a_bad_host_is_told_from_its_partner(data, count, way, kind):
    bad = f"n{data.draw(st.integers(0, count - 1))}"

    def speed(end, direction):
        hit = (end.host, end.rail.gpu, direction) == (bad, "gpu1", way) and (kind == "network" or end.on_gpu)
        return 180 if hit else 390

    results = play(fleet(count), speed)
    assert causes(results) == {bad: [f"{kind}_slow"]}
    failure = next(check for check in results.pop(bad) if check.cause)
    assert "nic1" in failure.devices
    assert "nic0" not in failure.devices
    assert "cannot be told" not in failure.summary
    assert all(statuses(checks) == ["pass", "pass"] for checks in results.values())


@given(st.integers(2, 8), st.sets(st.integers(0, 7)), st.booleans())
def test_however_many_are_bad_none_of_them_passes(count, numbers, gpu_only):
    bad = {f"n{n}" for n in numbers if n < count}
    results = play(fleet(count), lambda end, _way: 100 if end.host in bad and (end.on_gpu or not gpu_only) else 390)
    assert bad <= causes(results).keys()


def test_two_hosts_are_enough_to_tell_whose_gpu_memory_fails():
    results = play(fleet(2), lambda end, _way: None if end.host == "n1" and end.on_gpu else 390)
    assert causes(results) == {"n1": ["gpu_memory_not_registrable"]}
    assert "Couldn't allocate MR" in results["n1"][1].evidence


def test_two_hosts_share_a_slow_network():
    results = play(fleet(2), lambda end, _way: 100 if end.host == "n1" else 390)
    assert causes(results) == {"n0": ["network_slow"], "n1": ["network_slow"]}
    assert "could as well be in n1" in results["n0"][0].summary


def test_gpus_that_are_slow_only_together_fail():
    assert causes(play(fleet(2), together=100)) == {"n0": ["gpudirect_slow"], "n1": ["gpudirect_slow"]}


@pytest.mark.parametrize(("path", "gbps", "status"), [("PIX", 368, "pass"), ("PIX", 367, "fail"), ("PXB", 361, "pass")])
def test_the_pass_mark_depends_on_the_path(path, gbps, status):
    results = play([node("a", path), node("b", path)], lambda end, _way: gbps if end.on_gpu else 390)
    assert results["a"][1].status == status


def test_a_path_through_the_cpu_warns_and_does_not_lower_its_partners_mark():
    def speed(partner):
        return lambda end, _way: {"a": partner, "b": 60}[end.host] if end.on_gpu else 390

    results = play([node("a"), node("b", "SYS")], speed(390))
    assert not causes(results)
    assert "(SYS)" in results["b"][1].warning
    assert causes(play([node("a"), node("b", "SYS")], speed(100))) == {"a": ["gpudirect_slow"]}


def test_a_path_through_the_cpu_that_barely_moves_fails():
    results = play([node("a"), node("b", "SYS")], lambda end, _way: 1 if end.on_gpu and end.host == "b" else 390)
    assert causes(results) == {"b": ["gpudirect_slow"]}


def test_the_low_mark_of_such_a_path_does_not_excuse_a_slow_network():
    results = play([node("a", "SYS"), node("b", "SYS")], lambda _end, _way: 60)
    assert causes(results) == {"a": ["network_slow"], "b": ["network_slow"]}


def test_slow_host_memory_is_no_fault_when_gpu_memory_is_fast():
    assert not causes(play(fleet(2), lambda end, _way: 390 if end.on_gpu else 200))


def test_loopback_is_no_proof_but_can_fail():
    results = play([node("a"), node("b", link_layer="Ethernet")], lambda end, _way: 50 if end.host == "a" else None)
    assert statuses(results["a"]) == ["skip", "skip"]
    assert "tests no cable or switch" in results["a"][1].summary
    assert results["b"][0].status == "fail"


def test_a_thousand_hosts_take_one_round():
    assert len(schedule.pair(fleet(1000), 1)) == 500


def test_rails_stay_matched_when_a_gpu_is_lost():
    matched = schedule.rails(node("a", rails=(0, 2)), node("b", rails=(0, 1, 2)))
    assert [(one.gpu, other.gpu) for one, other in matched[:2]] == [("gpu0", "gpu0"), ("gpu2", "gpu2")]
    assert {other.gpu for _one, other in matched} == {"gpu0", "gpu1", "gpu2"}


@pytest.mark.parametrize(
    ("heard", "cause"),
    [
        ({"1001": outputs.perftest(390, memory="dmabuf")}, None),
        ({"1001": outputs.perftest(390)}, "perftest_without_cuda"),
        ({"1001": outputs.perftest(390, memory="peermem")}, "perftest_without_cuda"),
        ({}, "fabric_unreachable"),
    ],
)
def test_gpu_memory_counts_only_when_both_sides_show_it(heard, cause):
    orders = legs.orders("b", node("a"), node("b", memory="dmabuf"), 1)
    assert orders["listen"][1]["arguments"][-2:] == ["--use_cuda_bus_id=gpu0", "--use_cuda_dmabuf"]
    transfer = legs.measured(orders, {"1001": outputs.perftest(390, memory="peermem")}, heard)[1]
    assert (transfer.cause, transfer.gbps) == (cause, None if cause else 390)


def test_published_output_is_judged(test_data):
    orders = legs.orders("a", node("a"), node("b"), 1)
    good, bad = (
        (test_data / f"field/outputs/ib_write_bw_{name}.txt").read_text() for name in ("single_row", "cuda_mr_failed")
    )
    control, gpu, *_rest = legs.measured(orders, {"1000": good, "1001": ""}, {"1000": good, "1001": bad})
    assert (control.gbps, gpu.cause) == (98.01, "gpu_memory_not_registrable")


@pytest.mark.parametrize(("on_gpu", "cause"), [({True}, "gpudirect_slow"), ({True, False}, "network_slow")])
@pytest.mark.parametrize("gbps", [0, 0.004])
def test_a_run_that_was_set_up_and_shows_a_rate_of_0_is_slow(gbps, on_gpu, cause):
    results = play(fleet(4), lambda end, _direction: gbps if end.host == "n1" and end.on_gpu in on_gpu else 390)
    assert causes(results) == {"n1": [cause]}
    assert any("(0 Gb/s against a pass mark of" in check.summary for check in results["n1"])
