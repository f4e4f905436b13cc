"""The bandwidth test: who is paired with whom, who is blamed, and what its script does inside a pod."""

import json
import os
import subprocess

import pytest
from ansible_collections.gpudirect.rdma.plugins.plugin_utils.cluster import planner
from ansible_collections.gpudirect.rdma.plugins.plugin_utils.cluster.api.survey import Cluster, ClusterError
from ansible_collections.gpudirect.rdma.plugins.plugin_utils.cluster.proof import Proof

from tests.cluster import settled
from tests.cluster.standins import objects, perftest
from tests.cluster.world import ROOT
from tests.unit.cluster.memory import Memory, set_by
from tests.unit.machines import GIDS, IPV4, LINK_LOCAL, Rails, nic_at
from tests.unit.standins import write_program


class Pods(Memory):
    """Runs each pod as it is made."""

    refuses_after = 1000

    def create(self, pod):
        self.refuses_after -= 1
        if self.refuses_after < 0:
            raise ClusterError("pod_refused", "Over quota.")
        made = json.loads(json.dumps(pod))
        status, output = perftest.run(made, self.objects("Pod", None, None), self.objects("Node", None, None))
        made["metadata"] |= {
            "uid": str(self.refuses_after),
            "annotations": {objects.OUTPUT: json.dumps({"perftest": output})},
        }
        self.made.append(made | {"status": status, "spec": made["spec"] | {"nodeName": perftest.node_of(made)}})

    def delete_pods(self, namespace, label):
        self.made = [each for each in self.made if label not in each["metadata"].get("labels", {})]


def prove(traits, *more, refuses_after=1000, **variables):
    nodes = [settled.node(f"gpu{number}")["node"] for number in range(len(traits))]
    for node, own in zip(nodes, traits, strict=True):
        node["metadata"]["annotations"][objects.HARDWARE] = json.dumps({"traits": own.split()})
    rails = [
        set_by("gpudirect-rdma", "MacvlanNetwork", f"rail{number}", {"master": f"ens{number}"}) for number in (0, 1)
    ]
    api = Pods(*nodes, *settled.policies(), *rails, *more)
    api.refuses_after = refuses_after
    planned = planner.plan(Cluster(api), *planner.read(variables), planner.Request(["bandwidth_test"]))
    assert planned["blockers"] == []
    try:
        return {
            node: checks[0]
            for node, checks in Proof(api, planned["bandwidth_test"]["test"], 5, print).run().checks.items()
        }
    finally:
        assert list(filter(perftest.is_test, api.objects("Pod", None, None))) == []


def statuses(checks):
    return [checks[name].status for name in sorted(checks)]


@pytest.mark.parametrize("size", [2, 3, 5])
def test_every_node_sends_and_receives_on_every_rail(size):
    checks = prove([""] * size)
    assert statuses(checks) == ["pass"] * size
    assert checks["gpu0"].summary.count("2 rail(s), the slowest at 196.0 Gb/s") == 2


@pytest.mark.parametrize("bad", range(4))
@pytest.mark.parametrize(
    ("trait", "cause"), [("dead_rail1", "bandwidth_failed"), ("no_peer_memory", "gpu_memory_not_registrable")]
)
def test_a_fault_is_pinned_on_its_node(bad, trait, cause):
    checks = prove([trait * (number == bad) for number in range(4)])
    assert statuses(checks) == ["fail" if number == bad else "pass" for number in range(4)]
    check = checks[f"gpu{bad}"]
    assert (check.cause, "passed with another node" in check.summary) == (cause, True)
    assert ("rail0" in check.summary) == (trait != "dead_rail1")


def test_with_two_nodes_neither_is_cleared():
    checks = prove(["", "dead_rail0"])
    assert (statuses(checks), "Either node" in checks["gpu0"].summary) == (["fail", "fail"], True)


def test_a_busy_node_is_left_alone_and_its_row_says_why():
    checks = prove([""] * 3, objects.job("train", "gpu1"))
    assert (statuses(checks), "default/train" in checks["gpu1"].summary) == (["pass", "skip", "pass"], True)


def test_a_slow_rail_fails():
    assert prove(["", ""], bandwidth_test_min_gbps=300)["gpu0"].cause == "gpudirect_slow"


def test_no_pod_is_left_when_the_cluster_refuses_one():
    with pytest.raises(ClusterError):
        prove([""] * 4, refuses_after=3)


def in_a_pod(tree, *arguments, **environment):
    """Return the options of each ib_write_bw by rail, and the script's other lines."""
    script = (ROOT / "roles/bandwidth_test/files/rails.sh").read_text()
    script = script.replace("/sys/", f"{tree.root}/sys/").replace("/dev/infiniband", f"{tree.root}/dev/infiniband")
    gpus = sorted(
        path.parent.name for path in tree.root.glob("sys/bus/pci/devices/*/class") if "0302" in path.read_text()
    )
    write_program(tree.root / "bin", "nvidia-smi", "\n".join(f"echo 0000{gpu.upper()}" for gpu in gpus[::-1]))
    write_program(tree.root / "bin", "ib_write_bw", 'echo ran "$@"')
    environment["PATH"] = f"{tree.root}/bin:{os.environ['PATH']}"
    done = subprocess.run(
        ["sh", "-c", script, "rails.sh", *arguments], env=environment, capture_output=True, text=True, check=True
    )
    assert done.stderr == ""
    lines = [line.partition("|") for line in done.stdout.splitlines()]
    return {rail: text.split()[1:] for rail, _, text in lines if text.startswith(" ran")}, done.stdout


@pytest.fixture
def server(tmp_path):
    tree = Rails(tmp_path, size=4)
    for number in range(4):
        tree.rdma(f"mlx5_{number}", link_layer="Ethernet", gids=GIDS).write(f"dev/infiniband/uverbs-mlx5_{number}")
        tree.link(f"sys/class/infiniband/mlx5_{number}/device", f"../../../bus/pci/devices/{nic_at(number)}")
    return tree


def test_each_rail_gets_the_pods_own_gid_and_its_nearest_gpu(server):
    for interface, device, first in (("net1", "mlx5_2", 8), ("net2", "mlx5_1", 20)):
        for index, (gid, kind) in enumerate(((LINK_LOCAL, "RoCE v2"), (IPV4, "IB/RoCE v1"), (IPV4, "RoCE v2")), first):
            for file, text in (("gids", gid), ("gid_attrs/types", kind), ("gid_attrs/ndevs", interface)):
                server.write(f"sys/class/infiniband/{device}/ports/1/{file}/{index}", f"{text}\n")
    for arguments in ((), ("192.0.2.1",)):
        runs, output = in_a_pod(server, *arguments, RAILS="a=net1 b=net2 c=net3", OPTIONS="--use_cuda_dmabuf")
        assert runs["a"][:5] == ["--ib-dev=mlx5_2", "--ib-port=1", "--gid-index=10", "--use_cuda=2", "--port=18515"]
        assert runs["b"][:5] == ["--ib-dev=mlx5_1", "--ib-port=1", "--gid-index=22", "--use_cuda=1", "--port=18516"]
        assert runs["a"][-1] == (arguments or ["--use_cuda_dmabuf"])[0]
        assert "c| unusable: " in output
        assert output.endswith("rails| a b c\n")


def test_infiniband_needs_no_gid(server):
    server.rdma("mlx5_3").link("sys/class/net/net1/device", f"../../../bus/pci/devices/{nic_at(3)}")
    assert in_a_pod(server, RAILS="a=net1")[0]["a"][:3] == ["--ib-dev=mlx5_3", "--ib-port=1", "--use_cuda=3"]


def test_on_the_hosts_network_each_gpu_takes_its_nearest_port(server):
    runs, _output = in_a_pod(server, RAILS="")
    assert {rail: options[2:4] for rail, options in runs.items()} == {
        f"mlx5_{number}": ["--gid-index=3", f"--use_cuda={number}"] for number in range(4)
    }
    assert in_a_pod(server, RAILS="", DEVICE="mlx5_1", GID_INDEX="7")[0]["mlx5_1"][2:4] == [
        "--gid-index=7",
        "--use_cuda=1",
    ]
