"""Plans the opt-in proof: `ib_write_bw` from the GPU memory of one pod to that of another, on another node."""

from __future__ import annotations

import json
from typing import Any

from ...inputs import values
from ...inputs.variables import Variable, optional
from ..api.nodes import GPU, HOST_NIC_DRIVER, Node
from ..api.objects import Object, dig, is_ready, manifest, name_of, node_affinity, present
from ..context import Context, Section, goal
from ..installation import deployments
from ..releases import GPU_OPERATOR
from ..variables import RDMA_PATH, TIMEOUT, image, label_value, object_name, positive
from . import gke, network, secondary

ROLE = "bandwidth_test"
CONTAINER = "perftest"
SERVER, CLIENT = "gpudirect-bandwidth-server", "gpudirect-bandwidth-client"

_DEFAULT_IMAGE = "docker.io/mellanox/cuda-perftest"
_ANY: tuple[str, ...] = ()
IMAGE = optional("bandwidth_test_image", image)
NODES = Variable("bandwidth_test_nodes", values.list_of(object_name), _ANY)
DEVICE = optional("bandwidth_test_device", label_value)
GID_INDEX = optional("bandwidth_test_gid_index", values.whole_number)
MIN_GBPS = optional("bandwidth_test_min_gbps", positive)
VARIABLES: tuple[Variable[Any], ...] = (IMAGE, NODES, DEVICE, GID_INDEX, MIN_GBPS)

_GKE_LIBRARIES = "/usr/local/nvidia"


def plan(ctx: Context) -> Section:
    """The client can be planned only once the server has an address, so the role plans again in between."""
    section: Section = {
        "images": [ctx.settings[IMAGE] or ctx.mirrored(_DEFAULT_IMAGE)],
        "pods": [],
        "server": None,
        "client": None,
    }
    named = ctx.settings[NODES]
    if named and len(set(named)) != 2:
        ctx.block("bad_value", f"{NODES.name} must name two different nodes.")
    elif "instaslice" in ctx.route:
        ctx.block("bad_value", f"With InstaSlice no pod can ask for a whole GPU. Set {ROLE}_enabled=false.")
    elif not ctx.earlier and not ctx.render_only:
        section |= _pods(ctx)
    return section


def _pods(ctx: Context) -> Section:
    named = ctx.settings[NODES]
    fit = [node for node in ctx.cluster.nodes if (not named or node.name in named) and _fits(ctx, node)]
    if len(fit) < 2:
        ctx.block(
            "bandwidth_needs_two_nodes",
            f"The bandwidth test needs two schedulable nodes that offer {GPU} and an RDMA device, and found "
            f"{len(fit)}. Check {NODES.name}, or set {ROLE}_enabled=false.",
        )
        return {}
    # The GPU Operator's namespace admits the IPC_LOCK capability, as GKE's default one does.
    operators = deployments(ctx.cluster, GPU_OPERATOR)
    namespace = operators[0]["metadata"]["namespace"] if operators else "default"
    address = dig(ctx.cluster.get("Pod", SERVER, namespace), "status.podIP")
    pair = {"namespace": namespace, "nodes": [fit[0].name, fit[1].name]}
    return {
        "pods": [manifest("Pod", name, namespace) for name in (SERVER, CLIENT)],
        "server": _pod(ctx, SERVER, namespace, fit[0], []),
        "listening": goal("bandwidth_server", **pair),
        "client": _pod(ctx, CLIENT, namespace, fit[1], [address]) if address else None,
        "verified": goal("bandwidth", **pair, min_gbps=ctx.settings[MIN_GBPS]),
    }


def _fits(ctx: Context, node: Node) -> bool:
    usable = is_ready(node.raw) and not dig(node.raw, "spec.unschedulable")
    return usable and GPU in node.resources(GPU) and bool(_rdma_resources(ctx, node))


def _rdma_resources(ctx: Context, node: Node) -> list[str]:
    if ctx.platform == "gke":
        names = [gke.NETWORK_RESOURCE + name for name in gke.rdma_networks(ctx.cluster)]
    else:
        names = network.resource_names(dig(ctx.cluster.get("NicClusterPolicy", network.POLICY_NAME), "spec", {}))[:1]
    return [name for name in names if name in node.resources(name)]


def _pod(ctx: Context, name: str, namespace: str, node: Node, peer: list[str]) -> Object:
    resources = _rdma_resources(ctx, node)
    policies = ctx.cluster.all("ClusterPolicy")
    peermem = any(dig(policy, "spec.driver.rdma.enabled") for policy in policies) or HOST_NIC_DRIVER in node.labels
    options = present(**{"--ib-dev": ctx.settings[DEVICE], "--gid-index": ctx.settings[GID_INDEX]})
    command = [
        "ib_write_bw",
        "--use_cuda=0",
        *([] if peermem and ctx.settings[RDMA_PATH] != "dmabuf" else ["--use_cuda_dmabuf"]),
        *("--size=1048576", "--qp=4", "--duration=10", "--report_gbits", "--CPU-freq"),
        *(f"{option}={value}" for option, value in options.items()),
        *peer,
    ]
    container: Object = {
        "name": CONTAINER,
        "image": ctx.settings[IMAGE] or ctx.mirrored(_DEFAULT_IMAGE),
        "command": command,
        "securityContext": {"capabilities": {"add": ["IPC_LOCK"]}},
        "resources": {"limits": dict.fromkeys([GPU, *resources], "1")},
    }
    spec = present(
        restartPolicy="Never",
        # So that it frees its GPU even if the playbook is killed.
        activeDeadlineSeconds=2 * ctx.settings[TIMEOUT],
        terminationGracePeriodSeconds=1,
        affinity=node_affinity(matchFields=[{"key": "metadata.name", "operator": "In", "values": [node.name]}]),
        tolerations=[{"operator": "Exists", "effect": "NoSchedule"}],
        imagePullSecrets=ctx.pull_secrets and [{"name": secret} for secret in ctx.pull_secrets],
        containers=[container],
    )
    pod = manifest("Pod", name, namespace, spec=spec)
    if ctx.platform == "gke":
        _attach_on_gke(pod, node, resources)
    elif attachment := _attachment(ctx):
        pod["metadata"]["annotations"] = {"k8s.v1.cni.cncf.io/networks": attachment}
    else:
        # RoCE takes its addresses from the NIC's interface, which a pod without a secondary network cannot see.
        spec["hostNetwork"] = True
    return pod


def _attachment(ctx: Context) -> str | None:
    if wanted := ctx.settings[secondary.NETWORK]:
        return f"{wanted.namespace}/{wanted.name}"
    networks = [*ctx.cluster.all("MacvlanNetwork"), *ctx.cluster.all("IPoIBNetwork")]
    return next((f"{dig(found, 'spec.networkNamespace') or 'default'}/{name_of(found)}" for found in networks), None)


def _attach_on_gke(pod: Object, node: Node, resources: list[str]) -> None:
    """As in Google's samples, the pod takes the whole machine."""
    networks = [resource.removeprefix(gke.NETWORK_RESOURCE) for resource in resources]
    interfaces = [{"interfaceName": f"eth{index}", "network": name} for index, name in enumerate(networks, start=2)]
    pod["metadata"]["annotations"] = {
        "networking.gke.io/default-interface": "eth0",
        "networking.gke.io/interfaces": json.dumps([{"interfaceName": "eth0", "network": "default"}, *interfaces]),
    }
    pod["spec"]["containers"][0] |= {
        "resources": {"limits": {GPU: str(node.resources(GPU)[GPU])}},
        "env": [{"name": "LD_LIBRARY_PATH", "value": f"{_GKE_LIBRARIES}/lib64"}],
    }
