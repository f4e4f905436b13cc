import json
import os
import subprocess
import time

import pytest
from ansible_collections.gpudirect.rdma.plugins.module_utils.changes import Changes
from ansible_collections.gpudirect.rdma.plugins.module_utils.checks import failed, passed, skipped
from ansible_collections.gpudirect.rdma.plugins.module_utils.node import command, files, guard, slurm
from ansible_collections.gpudirect.rdma.plugins.module_utils.survey.tree import Tree
from ansible_collections.gpudirect.rdma.plugins.plugin_utils.plan.removal import plan_removal

from tests.cluster.tools import oldest_python
from tests.unit.machines import GPU_PORT, REDIRECTING, Server
from tests.unit.node.installed import install
from tests.unit.plan.planning import live, plan_of
from tests.unit.standins import runner, write_program
from tests.unit.trees import config_space


def run(argv, *options):
    done = subprocess.run([*argv, *options], capture_output=True, text=True, check=False)
    return done.returncode, done.stdout + done.stderr


def test_it_runs_on_the_oldest_python_and_exits_as_monitoring_plugins_do(tmp_path):
    server = Server(tmp_path)
    argv = install(server, oldest_python() / "bin/python3.9")
    code, output = run(argv, "--passive")
    assert (code, output.splitlines()[0]) == (0, "OK: No check failed. No data was moved.")
    code, output = run(argv)
    assert (code, output.startswith("WARNING: rdma_loopback was skipped")) == (1, True)
    server.set(GPU_PORT, config=config_space("downstream", REDIRECTING))
    code, output = run(argv, "--passive", "--metrics")
    assert (code, output.splitlines()[0], "acs_clear=true" in output) == (2, "CRITICAL: acs_enabled", True)
    assert 'cause="acs_enabled"' in (tmp_path / "var/lib/prometheus/node-exporter/gpudirect.prom").read_text()
    assert json.loads(run(argv, "--json")[1])["status"] == "failed"
    assert run(argv, "--pasive")[0] == 3
    server.write(files.SETTINGS, "{")
    assert run(argv) == (
        3,
        f"UNKNOWN: {files.SETTINGS} is missing or damaged. Run site.yml with node_check_enabled=true.\n",
    )


def test_a_lock_binds_on_the_node_too(tmp_path):
    argv = install(Server(tmp_path), gpudirect_locked=True, cuda_driver_version="580.65.06")
    assert run(argv, "--passive")[1].startswith("CRITICAL: version_drift")


def test_what_it_keeps_of_the_plan_is_the_same_before_and_after_a_run(tmp_path):
    server = Server(tmp_path)
    before = plan_of(live(server.hugepages(0), gpu_jobs=["train"]), node_check_enabled=True, verify_passive=True)
    after = plan_of(live(server.hugepages(1024).packages({"cuda-toolkit-13-0": "13.0.2-1"})), node_check_enabled=True)
    assert before["node_check"] == after["node_check"]


def test_its_code_is_replaced_whole_and_removed(tmp_path):
    server = Server(tmp_path)
    install(server)
    params, changes = {"path": f"{tmp_path}{files.CODE}", "sources": files.own_sources()}, Changes(False)
    files.ensure(params, None, changes)
    assert not changes.changed
    server.write(f"{files.CODE}/stray.py")
    files.ensure(params, None, changes)
    assert (
        changes.changed,
        os.listdir(f"{tmp_path}{files.CODE}/.."),
        "stray.py" in files.sources(tmp_path / files.CODE[1:]),
    ) == (True, ["gpudirect_check"], False)
    plan = plan_removal(server.survey(), {})
    assert (plan["folders"], len(plan["units"]), len(plan["files"])) == ([f"{files.CODE}/"], 2, 5)


def test_a_program_that_hangs_costs_one_time_limit_and_is_not_started_again(tmp_path):
    def job(held):
        with (tmp_path / "started").open("a") as log:
            log.write("x")
        subprocess.run(["sleep", "5"], pass_fds=[held], check=False)

    started = time.monotonic()
    causes = [guard.within(1, tmp_path / "lock", job)[0]["cause"] for _run in range(2)]
    assert (causes, (tmp_path / "started").read_text(), time.monotonic() - started < 4) == (
        ["check_hung"] * 2,
        "x",
        True,
    )
    assert guard.within(30, tmp_path / "lock", lambda _held: ["fine"]) == ["fine"]


@pytest.mark.parametrize("job", [lambda _held: 1 / 0, lambda _held: os._exit(9)])
def test_a_crash_is_no_pass(tmp_path, job):
    assert guard.within(30, tmp_path / "lock", job)[0]["cause"] == "check_crashed"


def test_a_failed_proof_stands_until_it_passes(tmp_path):
    def failures(check, passive):
        checks = command._with_last_proof([check.to_dict()], tmp_path / "proof.json", passive)
        return [each["cause"] for each in checks if each["status"] == "fail"]

    name = "rdma_loopback"
    assert failures(failed(name, "No.", cause="peer_dma_blocked", fix="."), False) == ["peer_dma_blocked"]
    assert failures(skipped(name, "Passive."), True) == failures(skipped(name, "A job."), False) == ["peer_dma_blocked"]
    assert failures(failed(guard.ID, "Hung.", cause="check_hung", fix="."), False) == ["check_hung", "peer_dma_blocked"]
    assert sorted(failures(skipped(name, "Passive."), True)) == ["check_hung", "peer_dma_blocked"]
    assert failures(passed(name, "Yes."), False) == failures(skipped(name, "Passive."), True) == []
    # A reading is made anew each time.
    assert (
        failures(failed("acs", "On.", cause="acs_enabled", fix="."), False),
        failures(skipped("acs", "."), True),
    ) == (["acs_enabled"], [])


@pytest.mark.parametrize(
    ("reason", "causes", "in_a_rollout", "update"),
    [
        ("", "a, b", False, "State=DRAIN Reason=gpudirect-check: a, b"),
        ("Not responding", "a", False, "State=DRAIN Reason=gpudirect-check: a"),
        ("gpudirect-check: a", "b", False, "State=DRAIN Reason=gpudirect-check: b"),
        ("gpudirect-check: a", "a", False, None),
        ("gpudirect-check: a", "", False, "State=RESUME"),
        ("gpudirect-check: a", "", True, None),
        ("gpudirect.rdma", "", False, None),
        ("bad fan", "a", False, None),
        ("bad fan", "", False, None),
    ],
)
def test_only_its_own_drain_is_changed(tmp_path, monkeypatch, reason, causes, in_a_rollout, update):
    write_program(tmp_path, "sinfo", f"echo '{reason}'")
    write_program(tmp_path, "scontrol", f'echo "$@" >{tmp_path}/asked')
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    if in_a_rollout:
        Server(tmp_path).write("var/lib/gpudirect/drained")
    slurm.follow(runner(), Tree(str(tmp_path)), "gpu0", causes)
    assert [path.read_text() for path in tmp_path.glob("asked")] == [f"update NodeName=gpu0 {update}\n"] * bool(update)
