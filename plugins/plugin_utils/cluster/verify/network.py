"""Judges the Network Operator's work on each node that has an RDMA NIC."""

from __future__ import annotations

from collections.abc import Iterator

from ....module_utils.checks import Check, passed, skipped
from ..api.nodes import Node
from ..api.objects import Object, admits, dig, manifest, name_of
from ..api.survey import Cluster
from ..components.network import POLICY_NAME, resource_names
from . import pods
from .causes import fault
from .operators import add_states
from .verdict import CLUSTER, Verdict

PODS, RESOURCES = "network_pods", "rdma_resources"
MOFED = pods.Expected("DOCA driver", "nvidia.com/ofed-driver", "")

_UPGRADE_STATE = "nvidia.com/ofed-driver-upgrade-state"
_COMPONENTS = {
    "ofedDriver": MOFED,
    "rdmaSharedDevicePlugin": pods.app("rdma-shared-dp"),
    "secondaryNetwork.multus": pods.app("multus"),
    "secondaryNetwork.cniPlugins": pods.app("cni-plugins"),
    "secondaryNetwork.ipoib": pods.app("ipoib-cni"),
    "nvIpam": pods.app("nv-ipam"),
}


def judge(cluster: Cluster, namespace: str, networks: list[list[str]]) -> Verdict:
    """`networks` holds the kind and name of each secondary network."""
    policy = cluster.get("NicClusterPolicy", POLICY_NAME)
    if policy is None and not cluster.nic_nodes:
        return Verdict({CLUSTER: [skipped(RESOURCES, "No node has an RDMA NIC.")]})
    spec, verdict = dig(policy, "spec", {}), Verdict()
    # A control plane with a NIC is no place for the operator's pods, and keeps them off with a taint.
    nodes = [
        node
        for node in cluster.nic_nodes
        if admits(spec.get("nodeAffinity"), node.labels) and (node.gpu or not node.taints)
    ]
    if not nodes:
        verdict.add(
            CLUSTER, fault(RESOURCES, "no_rdma_node", "The NicClusterPolicy applies to no node with an RDMA NIC.")
        )
    for node in nodes:
        verdict.add(node.name, *_checks(cluster, node, namespace, spec))
    wanted = [("NicClusterPolicy", POLICY_NAME), *((kind, name) for kind, name in networks if kind != "IPPool")]
    add_states(verdict, "network_policy", [cluster.get(kind, name) or manifest(kind, name) for kind, name in wanted])
    return verdict


def _checks(cluster: Cluster, node: Node, namespace: str, spec: Object) -> Iterator[Check]:
    running = pods.check_all(
        cluster, PODS, node, namespace, (pod for path, pod in _COMPONENTS.items() if dig(spec, path))
    )
    if running.status == "pass" and spec.get("ofedDriver"):
        running = _outdated(cluster, node, namespace, spec["ofedDriver"]) or running
    yield running
    if running.status != "pass":
        yield skipped(RESOURCES, "The node's network pods are not ready.")
        return
    names = resource_names(spec)
    offered = {name: amount for name, amount in node.resources("").items() if name in names}
    missing = ", ".join(name for name in names if name not in offered)
    if not names:
        yield skipped(RESOURCES, "The policy has no RDMA device plugin.")
    elif not offered:
        yield fault(RESOURCES, "rdma_not_allocatable", f"Its pods are ready, but the node offers no {missing}.")
    else:
        summary = ", ".join(f"{name}: {amount}" for name, amount in offered.items())
        yield passed(
            RESOURCES, f"Allocatable: {summary}.", warning=f"The node offers no {missing}." if missing else None
        )


def _outdated(cluster: Cluster, node: Node, namespace: str, driver: Object) -> Check | None:
    """The DaemonSet replaces no pod by itself, so a ready one may be of the previous policy."""
    pod, version = pods.find(cluster, node, namespace, MOFED) or {}, driver.get("version")
    image = pods.images(pod["spec"]).get("mofed-container", "")
    if version and not pods.has_version(image, version):
        return fault(PODS, "pod_outdated", f"The pod {name_of(pod)} still runs {image}, and not version {version}.")
    return pods.upgrade_fault(PODS, node, _UPGRADE_STATE)
