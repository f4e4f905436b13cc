import json

import pytest
import yaml
from ansible.errors import AnsibleFilterError
from ansible_collections.gpudirect.rdma.plugins.filter.parse_output import DOCUMENTATION, PARSERS, parse_output
from ansible_collections.gpudirect.rdma.plugins.module_utils.parsers import perftest
from hypothesis import given
from hypothesis import strategies as st

from tests.unit import outputs

PREFIXES = {"gdrcopy": "gdrcopy_sanity", "gpudev": "dpdk_gpudev", "ib_write_bw": "perftest", "nccl": "nccl_tests"}
ABOUT_THE_FILE = {"url", "tool", "truncated", "truncation", "note"}

counts = st.integers(0, 12)
rates = st.lists(st.integers(0, 40000).map(lambda n: n / 100), min_size=1, max_size=5)
# Each is (tool, text, whether it is a good run).
runs = st.one_of(
    st.tuples(counts, counts, counts).map(lambda n: ("gdrcopy_sanity", outputs.gdrcopy(*n), n[0] > 0 and not n[1])),
    st.lists(st.booleans(), max_size=5).map(lambda v: ("dpdk_gpudev", outputs.gpudev(verdicts=v), sum(v) == 5)),
    rates.map(lambda r: ("perftest", outputs.perftest(*r), r[-1] > 0)),
    st.tuples(rates, counts).map(lambda n: ("nccl_tests", outputs.nccl(*n[0], wrong=n[1]), not n[1])),
)


@pytest.mark.parametrize(("prefix", "tool"), PREFIXES.items())
def test_field_reports_are_read_as_labelled(test_data, prefix, tool):
    folder = test_data / "field/outputs"
    labels = json.loads((folder / "expected.json").read_text())
    names = [name for name in labels if name.startswith(prefix)]
    assert names
    for name in names:
        wanted = {key: value for key, value in labels[name].items() if key not in ABOUT_THE_FILE}
        found = parse_output((folder / name).read_text(), tool)
        assert {key: found[key] for key in wanted} == wanted, name


@given(runs)
def test_only_a_good_run_is_ok_and_only_for_its_own_tool(run):
    tool, text, good = run
    assert [name for name in PREFIXES.values() if parse_output(text, name)["ok"]] == ([tool] if good else [])


@given(runs, st.sampled_from(["\n", "\r\n", "\r\r\n"]), st.sampled_from(["", "\x1b[1;32m", "\x1b[K"]))
def test_line_endings_and_colour_change_nothing(run, ending, colour):
    tool, text, _good = run
    dressed = "".join(f"{colour}{line.replace(': ', ': ' + colour)}\x1b[0m{ending}" for line in text.splitlines())
    assert parse_output(dressed, tool) == parse_output(text, tool)


@given(runs, st.data())
def test_cutting_output_off_never_improves_it(run, data):
    tool, text, good = run
    whole = parse_output(text, tool)
    cut = parse_output(text[: data.draw(st.integers(0, len(text)))], tool)
    if cut["ok"]:
        assert good
        assert all(cut[key] == whole[key] for key in ("passed", "rows") if key in whole)


@given(st.text(), st.sampled_from(sorted(PARSERS)))
def test_noise_is_never_ok(text, tool):
    assert parse_output(text, tool)["ok"] is False


@pytest.mark.parametrize(
    ("tool", "text"),
    [
        ("gdrcopy_sanity", 'Assertion "g" failed at sanity.cpp:181\n100%: Checks: 15, Failures: 0, Errors: 0'),
        ("gdrcopy_sanity", outputs.gdrcopy(failed=1) + outputs.gdrcopy()),
        ("dpdk_gpudev", outputs.gpudev() + outputs.gpudev(verdicts=[True])),
        ("perftest", outputs.perftest(90) + " Completion with error at client\n"),
        ("nccl_tests", outputs.nccl(90) + "node0: Test NCCL failure common.cu:1005 'unhandled system error'"),
    ],
)
def test_a_good_part_does_not_hide_a_bad_one(tool, text):
    assert not parse_output(text, tool)["ok"]


def test_megabytes_are_converted_to_gigabits():
    assert parse_output(outputs.perftest(11000, unit="MiB/sec"), "perftest")["gbps"] == pytest.approx(92.27, abs=0.01)


def test_nccl_columns_follow_the_header():
    header = "# size count type redop root" + " time algbw busbw #wrong i_min i_max i_p99 i_cv%" * 2 + " timestamp\n"
    row = "8 2 float sum -1" + " 50.1 20.0 37.5 0 900 901 902 1.0" * 2 + " 2026-01-02 03:04:05\n"
    assert parse_output(header + row, "nccl_tests")["peak_busbw"] == 37.5


@pytest.mark.parametrize(("text", "tool", "words"), [("", "iperf", "Use one of"), (["a"], "perftest", "not list")])
def test_bad_input_is_named(text, tool, words):
    with pytest.raises(AnsibleFilterError, match=words):
        parse_output(text, tool)


@pytest.mark.parametrize("name", ["outputs", "outputs-2"])
def test_field_reports_are_read_under_their_programs_names_and_behind_a_label(test_data, name):
    folder = test_data / "field" / name
    labels = json.loads((folder / "expected.json").read_text())
    known = {file: label for file, label in labels.items() if label["tool"] in PARSERS}
    assert len(known) >= max(5, len(labels) - 4)
    for file, label in known.items():
        wanted, text = {key: label[key] for key in label.keys() - ABOUT_THE_FILE}, (folder / file).read_text()
        for form in (text, "".join(f"n1: {line}\n" for line in text.splitlines())):
            found = parse_output(form, label["tool"])
            assert {key: found[key] for key in wanted} == wanted, file


def test_every_tool_is_documented():
    assert sorted(yaml.safe_load(DOCUMENTATION)["options"]["tool"]["choices"]) == sorted(PARSERS)


@pytest.mark.parametrize("tool", ["perftest", "ib_send_lat"])
def test_a_table_of_latency_has_no_bandwidth(tool):
    found = parse_output(outputs.latency(1.5, 2.25), tool)
    assert (found["ok"], found["unit"], found["rows"], found["last_bytes"]) == (True, "usec", 2, 4)
    assert (found["typical_usec"], found["average_usec"]) == (2.25, 4.5)
    assert (found["gbps"], found["best_average"], found["last_average"]) == (None, None, None)


@pytest.mark.parametrize(
    ("columns", "cells", "typical", "average"),
    [
        ("t_avg[usec]    tps average", "1.75  285000.10", None, 1.75),
        ("t_min[usec]  t_max[usec]  t_typical[usec]", "1.00  7.00  1.25", 1.25, None),
    ],
)
def test_latency_columns_follow_the_header(columns, cells, typical, average):
    found = parse_output(f" #bytes  #iterations  {columns}\n 2  900  {cells}\n{outputs.RULE}", "ib_write_lat")
    assert (found["ok"], found["typical_usec"], found["average_usec"]) == (True, typical, average)


@pytest.mark.parametrize("text", [outputs.latency(400), outputs.perftest(90) + outputs.latency(400)])
def test_latency_never_passes_for_bandwidth(text):
    assert parse_output(text, "perftest")["ok"]
    assert not parse_output(text, "ib_write_bw")["ok"]
    assert not perftest.parse(text)["ok"]
    assert perftest.parse(text)["gbps"] in (None, 90)


@pytest.mark.parametrize(
    "text", [outputs.perftest(90), outputs.latency(0), outputs.latency(), outputs.latency(2)[:-90]]
)
def test_only_a_whole_table_of_latency_is_one(text):
    assert not parse_output(text, "ib_read_lat")["ok"]


def test_copybw_gives_both_rates():
    found = parse_output(outputs.copybw("1.2e+04", "500.25"), "gdrcopy_copybw")
    assert (found["ok"], found["write_mb_per_s"], found["read_mb_per_s"]) == (True, 12000, 500.25)


@pytest.mark.parametrize(
    "text",
    [
        outputs.copybw(read="0"),
        outputs.copybw(write="-nan"),
        outputs.copybw().replace("read BW", "  word  content expected\n  3 00000000 00000008\nread BW"),
        outputs.copybw().partition("closing")[0],
        outputs.copybw() + 'Assertion "(gdr_close(g)) == (0)" failed at copybw.cpp:160',
    ],
)
def test_copybw_needs_both_rates_and_a_clean_end(text):
    assert not parse_output(text, "gdrcopy_copybw")["ok"]
