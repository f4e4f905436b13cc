"""Output behind launchers, and texts that hold several runs."""

import pytest
from ansible_collections.gpudirect.rdma.plugins.filter.parse_output import parse_output
from hypothesis import given
from hypothesis import strategies as st

from tests.unit import outputs

EAL = "EAL: Detected CPU lcores: 8\nEAL: Selected IOVA mode 'VA'\n"
VERBOSE = "".join(f"&&&& RUNNING test_{n}\n&&&& PASSED test_{n}\n" for n in range(2))
GOOD = {
    "bfb_install": outputs.bfb(),
    "dpdk_gpudev": EAL + outputs.gpudev(),
    "gdrcopy_copybw": outputs.copybw(),
    "gdrcopy_sanity": VERBOSE + outputs.gdrcopy(2, 0, 0),
    "ib_write_bw": outputs.perftest(80, 90, memory="dmabuf"),
    "ib_write_lat": outputs.latency(1.5, 2),
    "nccl_tests": "# nThread 1 nGpus 1\n" + outputs.nccl(80, 90, channel="NET/IB/0/GDRDMA"),
}
BAD = {
    "bfb_install": outputs.bfb() + " ERR[MISC]: no BMC\ncat: write error: Connection timed out\n",
    "dpdk_gpudev": EAL + outputs.gpudev(verdicts=[True, False]),
    "gdrcopy_copybw": outputs.copybw(read="0"),
    "gdrcopy_sanity": outputs.gdrcopy(failed=2),
    "ib_write_bw": outputs.perftest(90) + " Completion with error at client\n",
    "ib_write_lat": outputs.latency(0),
    "nccl_tests": outputs.nccl(90) + "node0: Test NCCL failure common.cu:1005 'unhandled system error'\n",
}
# Each tells two sources apart by the number.
LABELS = [
    "n{}: ",
    "gpu-{}.example.org: ",
    "10.0.0.{}: ",
    "fd00::{}: ",
    "\x1b[94mn{}: \x1b[0m",
    " {}: ",
    "[{}] ",
    "[1,{}]<stdout>:",
    "[{},0]<stdout>: ",
    "[prterun-n1-77@1,{}]<stdout>: ",
    "[1,{}][n1:4711]<stdout>: ",
    "[{}]<stdout>: ",
    "Fri Jan  2 03:04:05 2026[1,{}]<stdout>:",
    "[Fri Jan  2 03:04:05 2026][1,{}]<stdout>: ",
    "[pod/test-{}/main] ",
    "[pod/test-{}/main] 2026-01-02T03:04:05.123456789Z [1,0]<stdout>:",
    "2026-01-02 03:04:05,123 n{}:  0: ",
    "n{}: [03:04:05] ",
    "test-{}  | ",
    "Jan 02 03:04:05 n{} bash[4711]: ",
]
STAMPS = [
    "2026-01-02T03:04:05+01:00 ",
    "[2026-01-02T03:04:05.123Z] ",
    "2026-01-02T03:04:05.1Z stdout F ",
    "Jan 02 03:04:05 ",
    "[   12.345678] ",
    "Fri Jan  2 03:04:05 2026<stdout>:",
    "[Fri Jan  2 03:04:05 2026]<stdout>: ",
]
tools = pytest.mark.parametrize("tool", GOOD)


def behind(prefix, text):
    return "".join(f"{prefix}{line}\n" for line in text.splitlines())


def shuffled(random, *texts):
    """Each text's lines stay in their order."""
    queues = [text.splitlines(keepends=True) for text in texts]
    turns = [queue for queue in queues for _line in queue]
    random.shuffle(turns)
    return "".join(queue.pop(0) for queue in turns)


def verdicts(found):
    return {run["source"]: run["ok"] for run in found["runs"]}


@tools
def test_a_prefix_changes_nothing(tool):
    for text, ok in ((GOOD[tool], True), (BAD[tool], False)):
        plain = parse_output(text, tool)
        assert plain["ok"] is ok
        for prefix in LABELS + STAMPS:
            assert parse_output(behind(prefix.format(1), text), tool) == plain, prefix


@given(st.sampled_from(sorted(GOOD)), st.sampled_from(LABELS), st.randoms(use_true_random=False))
def test_interleaved_sources_are_judged_apart(tool, label, random):
    first, cut = behind(label.format(1), GOOD[tool]), "\n".join(GOOD[tool].splitlines()[:-1])
    for other, ok in ((GOOD[tool], True), (BAD[tool], False), (cut, False)):
        found = parse_output(shuffled(random, first, behind(label.format(2), other)), tool)
        assert (found["ok"], sorted(run["ok"] for run in found["runs"])) == (ok, [ok, True])


@tools
@pytest.mark.parametrize(
    "heading", ["{rule}-\n{host}\n{rule}-\n", "{rule}\n{host} (2)\n{rule}\n", "{host} | CHANGED | rc=0 >>\n"]
)
def test_a_heading_names_the_host_of_the_lines_below_it(tool, heading):
    first, second = (heading.format(rule="-" * 15, host=host) for host in ("n[1-2]", "n3"))
    assert parse_output(first + GOOD[tool] + second + GOOD[tool], tool)["ok"]
    found = parse_output(first + GOOD[tool] + second + "Try again later\n", tool)
    assert (found["ok"], verdicts(found)) == (False, {"n[1-2]": True, "n3": False})


@tools
def test_a_host_that_shows_no_run_is_not_ok(tool):
    text = "$ pdsh -w n1,n2 ./test\nWarning: a host key was added\n" + behind("n1: ", GOOD[tool])
    assert parse_output(text, tool)["ok"]
    found = parse_output(f"{text}n2: This account is locked\n", tool)
    assert (found["ok"], verdicts(found)) == (False, {"n1": True, "n2": False})


@tools
def test_a_run_that_is_cut_at_any_line_spoils_the_text_before_or_after_a_good_one(tool):
    good, lines = GOOD[tool], GOOD[tool].splitlines(keepends=True)
    assert [run["ok"] for run in parse_output(good * 3, tool)["runs"]] == [True] * 3
    for end in range(1, len(lines)):
        cut = "".join(lines[:end])
        assert not parse_output(good + cut, tool)["ok"], cut
        # Until its title, a run of perftest shows only lines that one run may print twice.
        if not tool.startswith("ib_") or "Dual-port" in cut:
            assert not parse_output(cut + good, tool)["ok"], cut


@tools
@pytest.mark.parametrize(
    "line",
    [
        "Segmentation fault (core dumped)",
        "run.sh: line 3:  4711 Killed                  ./test",
        "bash: line 1: ib_write_bw: command not found",
        "sh: 1: gdrcopy_sanity: not found",
        "bash: ./build/all_reduce_perf: No such file or directory",
        "./test: error while loading shared libraries: libcuda.so.1: cannot open shared object file",
        "pdsh@head: n2: ssh exited with exit code 255",
        "clush: n[2-3]: command timeout",
        "srun: error: n2: tasks 8-15: Exited with exit code 1",
        "slurmstepd: error: *** STEP 7.0 ON n1 CANCELLED AT 2026-01-02T03:04:05 DUE TO TIME LIMIT ***",
        "mpirun noticed that process rank 1 with PID 0 on node n2 exited on signal 9 (Killed).",
        "There are not enough slots available in the system to satisfy the 16",
        "command terminated with exit code 137",
    ],
)
def test_a_run_that_died_or_never_started_spoils_a_good_one(tool, line):
    assert parse_output(f"{GOOD[tool]}{line}", tool)["aborted"] == [line]
    for prefix in ("", "n1: ", "0: "):
        assert not parse_output(behind(prefix, GOOD[tool]) + line, tool)["ok"]


@tools
@pytest.mark.parametrize(
    "line",
    [
        "bash: module: command not found",
        "libibverbs: Warning: couldn't load driver 'x': No such file or directory",
        "n1:7:7 [0] NCCL INFO NET/Plugin: libnccl-net.so: cannot open shared object file: No such file or directory",
        "srun: job 7 queued and waiting for resources",
    ],
)
def test_what_healthy_hosts_print_spoils_nothing(tool, line):
    for prefix in ("", "n1: ", "0: "):
        assert parse_output(behind(prefix, f"{line}\n{GOOD[tool]}{line}"), tool)["ok"]


@pytest.mark.parametrize("label", ["{}: ", "[1,{}]<stdout>:", "[pod/job-{}/main] "])
def test_the_ranks_of_one_job_are_one_run(label):
    worker = "n2:7:7 [0] NCCL INFO Channel 00/0 : 1[0] -> 0[0] [send] via NET/IB/0\n"
    text = behind(label.format(1), worker) + behind(label.format(0), GOOD["nccl_tests"])
    found = parse_output(text, "all_reduce_perf")
    assert (found["ok"], found["runs"], found["network_channels"], found["gpudirect_channels"]) == (True, [], 2, 1)
    assert not parse_output(f"{text}{label.format(1)}n2: Test CUDA failure common.cu:9 'x'", "nccl_tests")["ok"]


def test_a_job_whose_first_rank_is_silent_is_not_ok():
    text = behind("[1,0]<stdout>:", GOOD["nccl_tests"]) + "[2,1]<stdout>:n2:7:7 [0] NCCL INFO Bootstrap"
    assert not parse_output(text, "nccl_tests")["ok"]


@pytest.mark.parametrize("between", ["", "[1,1]<stdout>:n2:7:7 [0] NCCL INFO Connected\n"])
def test_a_row_that_mpirun_tagged_in_parts_is_one_row(between):
    text = behind("[1,0]<stdout>:", GOOD["nccl_tests"]).replace("sum  -1", f"sum  -1{between}[1,0]<stdout>:")
    assert parse_output(text, "nccl_tests") == parse_output(GOOD["nccl_tests"], "nccl_tests")


@pytest.mark.parametrize("tool", ["ib_write_bw", "nccl_tests"])
def test_two_good_runs_in_one_terminal_are_ok(tool):
    assert parse_output("".join(line * 2 for line in GOOD[tool].splitlines(keepends=True)), tool)["ok"]


def test_local_and_remote_results_are_ok():
    table = outputs.perftest(45).partition("mlx5_2\n")[2]
    assert parse_output(f"{outputs.perftest(90)} Local results:\n{table} Remote results:\n{table}", "perftest")["ok"]


@pytest.mark.parametrize(("tool", "errors"), [("dpdk_gpudev", EAL), ("gdrcopy_sanity", VERBOSE)])
def test_standard_error_may_come_last(tool, errors):
    assert parse_output(GOOD[tool].removeprefix(errors) + errors, tool)["ok"]


def test_one_unfinished_flash_means_not_installed():
    found = parse_output("dpu1: Pushing bfb\n" + behind("dpu2: ", outputs.bfb()), "bfb_install")
    assert (found["installed"], verdicts(found)) == (False, {"dpu1": False, "dpu2": True})
