"""Clusters with running jobs, other people's settings, and several rails."""

import pytest

from tests.cluster import published
from tests.cluster.apiserver import until
from tests.cluster.standins import objects

pytestmark = [pytest.mark.xdist_group("cluster"), pytest.mark.usefixtures("crds")]
SOON = {"gpudirect_cluster_timeout": 15}
NETWORK_ALONE = {"gpu_operator_enabled": False, "cluster_proof_enabled": False}
DOCA_ALONE = NETWORK_ALONE | {"network_operator_driver": "container"}
RAILS = [
    {"master": "ens1", "subnet": "10.0.0.0/24", "gateway": "10.0.0.1"},
    {
        "master": "ens2",
        "type": "ipoib",
        "subnet": "10.1.0.0/16",
        "per_node_prefix": 28,
        "gateway_index": 1,
        "routes": "10.0.0.0/8",
        "exclude": "10.1.0.2-10.1.0.3",
        "node_subnets": {"gpu0": "10.1.7.0/28"},
    },
    {"pci": "3b:00.0", "type": "host-device", "subnet": "10.2.0.0/24"},
]


def pods(world):
    return {found["metadata"]["name"]: found["metadata"]["uid"] for found in world.api.list("Pod")}


def test_a_first_nic_driver_waits_for_the_job(world):
    world.add(objects.node("gpu0"), objects.node("gpu1"), objects.job("train", "gpu0", labels={"app": "train"}))
    blocked = world.play("kubernetes.yml", **DOCA_ALONE)
    assert (blocked.causes("(cluster)"), list(pods(world))) == ({"node_busy"}, ["train"])

    waiting = world.play("kubernetes.yml", gpudirect_wait_for_pods="app=train", **DOCA_ALONE)

    assert (waiting.rc, waiting.statuses, "train" in pods(world)) == (0, {"gpu0": "pending", "gpu1": "pending"}, True)
    world.api.delete(world.api.get("Pod", "train", "default"))
    done = world.play("kubernetes.yml", **NETWORK_ALONE)
    assert (done.rc, done.changed, set(done.statuses.values())) == (0, 0, {"unproven"})


def test_a_cluster_that_others_set_up_is_adopted_unchanged_and_not_removed(world):
    world.add(objects.node("gpu0"))
    world.helm("install", "network-operator", published.CURRENT[1])
    world.helm("install", "gpu-operator", published.CURRENT[0], "--set=nfd.enabled=false")
    driver = {"image": "doca-driver", "version": "doca3.4.0-26.04-0.8.6.0-0"}
    spec = {"global": {"repository": "mirror.example.com"}, "ofedDriver": driver}
    world.add({"kind": "NicClusterPolicy", "metadata": {"name": "nic-cluster-policy"}, "spec": spec})
    # The validator is the last pod that the GPU Operator makes.
    until(lambda: {"mofed-gpu0", "nvidia-cuda-validator-gpu0"} <= pods(world).keys(), "the operators' pods")
    world.add(objects.job("train", "gpu0"))
    before = pods(world)

    run = world.play("kubernetes.yml")

    assert (run.rc, run.changed, run.statuses) == (2, 0, {"gpu0": "unproven"})
    removal = world.play("cluster_remove.yml")
    assert (removal.rc, removal.changed, pods(world)) == (0, 0, before)


def test_gdrcopy_beside_a_job_is_blocked_and_somebody_elses_failed_upgrade_is_told(world):
    world.add(objects.node("gpu0"), objects.node("gpu1"))
    assert world.play("kubernetes.yml", network_operator_enabled=False).rc == 0
    world.add(objects.job("train", "gpu0", scratch=True))
    variables = {"network_operator_enabled": False, "gpu_operator_gdrcopy": True, **SOON}
    assert world.play("kubernetes.yml", **variables).causes("(cluster)") >= {"node_busy"}
    assert world.play("kubernetes.yml", gpudirect_reboot="force", **variables).causes("(cluster)") == {
        "drain_would_fail"
    }
    world.api.patch(world.api.get("ClusterPolicy", "cluster-policy"), {"spec": {"gdrcopy": {"enabled": True}}})

    run = world.play("kubernetes.yml", network_operator_enabled=False, **SOON)

    assert [run.causes(name) for name in ("gpu0", "gpu1")] == [{"driver_upgrade_failed"}, {"driver_upgrade_halted"}]
    assert "default/train, which has an emptyDir" in run.output
    assert "Failed to delete workload pods" in run.output


def test_a_first_node_that_fails_holds_the_others_until_its_fault_is_cured(world):
    world.add(objects.node("gpu0", traits=["storage_modules"]), objects.node("gpu1"))
    assert world.play("kubernetes.yml", **DOCA_ALONE, **SOON).causes("gpu0") == {"storage_modules_loaded"}
    assert [name for name in pods(world) if name.startswith(("mofed", "gpudirect-uplink"))] == ["mofed-gpu0"]

    assert world.play("kubernetes.yml", network_operator_unload_storage_modules=True, **NETWORK_ALONE).rc == 0
    assert "mofed-gpu1" in pods(world)


def test_helm_4_puts_up_with_another_tools_crd_and_a_hand_patch(world):
    world.add(objects.node("gpu0"))
    world.api.install([objects.open_crd("NVIDIADriver")])
    assert world.play("kubernetes.yml", network_operator_enabled=False).rc == 0
    world.api.patch(world.api.get("ClusterPolicy", "cluster-policy"), {"spec": {"dcgmExporter": {"enabled": False}}})

    run = world.play("kubernetes.yml", network_operator_enabled=False, gpu_operator_gdrcopy=True)

    spec = world.api.get("ClusterPolicy", "cluster-policy")["spec"]
    assert (run.rc, spec["gdrcopy"]["enabled"], spec["dcgmExporter"]["enabled"]) == (0, True, False)
    assert "dcgmExporter.enabled" in run.output


@pytest.mark.parametrize("helm", ["helm3", "helm4"])
def test_a_hook_that_cannot_pull_its_image_is_named_and_the_next_run_installs(world, helm):
    world.add(objects.node("gpu0"))
    run = world.play(
        "kubernetes.yml", helm=helm, gpudirect_registry="mirror.invalid", gpudirect_cluster_timeout=5, **NETWORK_ALONE
    )
    assert (run.causes("(cluster)"), "network-operator-upgrade-crd" in run.output) == ({"image_pull_failed"}, True)
    assert world.play("kubernetes.yml", helm=helm, gpudirect_registry="mirror.example.com", **NETWORK_ALONE).rc == 0


def test_the_network_operator_is_upgraded_across_series_on_openshift_and_removed(world):
    world.become_openshift("4.21.3")
    world.add(objects.node("gpu0", os=["rhcos", "4.21"]))
    placed = {"gpudirect_tolerations": "dedicated", "gpudirect_operator_node_selector": "kubernetes.io/hostname=gpu0"}
    assert world.play("openshift.yml", network_operator_version="26.1.0", **placed).rc == 0

    assert world.play("openshift.yml", network_operator_version="26.4.1", **placed, **NETWORK_ALONE).rc == 0

    subscription = world.api.get("Subscription", "nvidia-network-operator", "nvidia-network-operator")
    assert subscription["status"]["installedCSV"].endswith("v26.4.1")
    assert world.play("cluster_remove.yml").rc == 0
    kinds = ("Subscription", "ClusterPolicy", "NicClusterPolicy", "NodeFeatureDiscovery", "OperatorGroup")
    assert [kind for kind in kinds if world.api.list(kind)] == []


def test_the_oldest_operator_gets_rails_added_to_its_running_plugin(world):
    world.add(objects.node("gpu0"))
    variables = {"network_operator_version": published.OLDER[1], "helm": "helm3", **NETWORK_ALONE}
    assert world.play("kubernetes.yml", **variables).rc == 0
    variables |= {"network_operator_rails": RAILS, "gpudirect_tolerations": "dedicated", **SOON}

    assert world.play("kubernetes.yml", **variables).rc == 0

    assert {"rdma/rail0", "rdma/rail1", "nvidia.com/rail2"} <= world.api.get("Node", "gpu0")["status"][
        "allocatable"
    ].keys()
    assert world.play("kubernetes.yml", **variables).changed == 0


def test_every_rail_of_every_selected_node_is_proven_and_all_is_removed(world):
    nodes = [
        objects.node(f"gpu{number}", {"pool": "gpu"}, traits=["dead_rail1"] * (number == 1)) for number in range(4)
    ]
    nodes[3]["spec"] = {"taints": [{"key": "dedicated", "effect": "NoSchedule"}]}
    world.add(*nodes, objects.node("other"))
    variables = {
        "network_operator_rails": RAILS,
        "gpudirect_tolerations": "dedicated",
        "gpudirect_node_selector": "pool=gpu",
    }

    run = world.play("kubernetes.yml", bandwidth_test_enabled=True, **variables)

    assert [run.statuses[f"gpu{number}"] for number in range(4)] == ["verified", "failed", "verified", "verified"]
    assert "with mlx5_1 to gpu" in run.hosts["gpu1"]["reason"]
    assert "default/rail0,default/rail1,default/rail2" in run.output
    assert [name for name in pods(world) if name.endswith("-other") and "feature-discovery-worker" not in name] == []
    until(lambda: not [name for name in pods(world) if "probe" in name], "the test's pods to go")
    world.add(objects.job("train", "gpu0"))
    assert "default/train" in world.play("cluster_remove.yml").output
    world.api.delete(world.api.get("Pod", "train", "default"))
    before = pods(world)
    assert (world.play("cluster_remove.yml", "--check").changed > 0, pods(world)) == (True, before)
    assert world.play("cluster_remove.yml").rc == 0
    until(lambda: not pods(world), "every pod to go")
    assert world.api.get("CustomResourceDefinition", "nicclusterpolicies.mellanox.com")
    assert "nvidia.com/gpu.deploy.operands" not in world.api.get("Node", "other")["metadata"]["labels"]
    assert world.play("cluster_remove.yml").changed == 0
