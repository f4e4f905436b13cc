"""Plans the optional secondary networks, each of which gives a pod an interface on one RDMA NIC."""

from __future__ import annotations

import ipaddress
import json
from collections.abc import Iterator
from itertools import combinations

from ...report.names import some
from ..api.jobs import NETWORKS
from ..api.nodes import GPU, NIC_LABEL, Node
from ..api.objects import Object, dig, labels_of, manifest, name_of, present
from ..api.survey import listed
from ..context import Context
from . import placement, rails
from .rails import Network

KINDS = {"macvlan": "MacvlanNetwork", "ipoib": "IPoIBNetwork", "host-device": "HostDeviceNetwork"}
# With the key of its subnet.
POOLS = {"IPPool": "subnet", "CIDRPool": "cidr"}


def components(ctx: Context) -> list[str]:
    """The parts of the NicClusterPolicy that the networks need."""
    networks = rails.networks(ctx.settings)
    if not networks:
        return []
    has_multus = ctx.openshift or any("multus" in name_of(found) for found in ctx.cluster.all("DaemonSet"))
    needed = {
        "secondaryNetwork.multus": not has_multus,
        "secondaryNetwork.cniPlugins": not ctx.openshift,
        "secondaryNetwork.ipoib": any(network.type == "ipoib" for network in networks),
        "nvIpam": any(network.subnet for network in networks),
    }
    return [path for path, wanted in needed.items() if wanted]


def objects(ctx: Context, operator_namespace: str) -> list[Object]:
    networks = rails.networks(ctx.settings)
    if networks:
        _check_names(ctx, networks, operator_namespace)
        _check_subnets(ctx, [network for network in networks if network.subnet])
        _check_interfaces(ctx, [network for network in networks if network.master and not network.whole_nic])
    pools = [_pool(ctx, network, operator_namespace) for network in networks if network.subnet]
    return pools + list(map(_network, networks))


def usage(ctx: Context, offered: list[str]) -> Object | None:
    """What a pod needs. `offered` are the policy's resources, of which the first serves a network that has none."""
    networks = rails.networks(ctx.settings)
    if not networks:
        return None
    resources = [name for network in networks for name in ([network.offered_as] if network.resource else offered[:1])]
    gpus = max((node.resources(GPU).get(GPU, 0) for node in ctx.cluster.nodes), default=0)
    container = {
        "securityContext": {"capabilities": {"add": ["IPC_LOCK"]}},
        "resources": {"limits": {GPU: gpus or 1, **dict.fromkeys(resources, 1)}},
    }
    attached = ",".join(f"{network.namespace}/{network.name}" for network in networks)
    return {"metadata": {"annotations": {NETWORKS: attached}}, "spec": {"containers": [container]}}


def _network(network: Network) -> Object:
    own = present(type="nv-ipam", poolName=network.name, poolType="cidrpool" if network.per_node_prefix else None)
    spec = {"networkNamespace": network.namespace, "ipam": json.dumps(network.ipam or own)}
    spec |= {"resourceName": str(network.resource)} if network.whole_nic else {"master": str(network.master)}
    extra = present(mode="bridge", mtu=network.mtu) if network.type == "macvlan" else {}
    return manifest(KINDS[network.type], network.name, spec=spec | extra)


def _pool(ctx: Context, network: Network, namespace: str) -> Object:
    spec = present(routes=[{"dst": route} for route in network.routes] or None)
    if _pool_selector(ctx, network):
        spec["nodeSelector"] = dig(
            placement.affinity(_pool_selector(ctx, network)), "requiredDuringSchedulingIgnoredDuringExecution"
        )
    if network.per_node_prefix:
        spec |= present(
            cidr=network.subnet, perNodeNetworkPrefix=network.per_node_prefix, gatewayIndex=network.gateway_index
        )
        return manifest("CIDRPool", network.name, namespace, spec=spec)
    spec |= present(subnet=network.subnet, perNodeBlockSize=network.per_node, gateway=network.gateway)
    return manifest("IPPool", network.name, namespace, spec=spec)


def _pool_selector(ctx: Context, network: Network) -> dict[str, str]:
    """Without one, every node of the cluster takes a block."""
    return {NIC_LABEL: "true", **ctx.settings[placement.NODES]} if network in ctx.settings[rails.RAILS] else {}


def _rail_nodes(ctx: Context) -> list[Node]:
    return [node for node in ctx.cluster.nic_nodes if placement.selects(ctx, node)]


def _check_names(ctx: Context, networks: list[Network], operator_namespace: str) -> None:
    if len({network.name for network in networks}) < len(networks):
        ctx.block("bad_value", f"{rails.NETWORK.name} and a rail have the same name. Give each network its own.")
    for namespace in sorted({network.namespace for network in networks} - {operator_namespace}):
        if not (ctx.render_only or ctx.has_namespace(namespace)):
            ctx.block("namespace_missing", f"A secondary network names the namespace {namespace}. Create it first.")


def _check_subnets(ctx: Context, networks: list[Network]) -> None:
    for network in networks:
        # Before NFD has run, it is not known which nodes have a NIC.
        nodes = _rail_nodes(ctx) * ctx.cluster.discovered if _pool_selector(ctx, network) else ctx.cluster.nodes
        if network.most_nodes < len(nodes) and not ctx.render_only:
            cure = "a longer per_node_prefix" if network.per_node_prefix else "a smaller per_node"
            ctx.block(
                "pool_too_small",
                f"The subnet {network.subnet} of {network.name} serves {network.most_nodes} nodes, and "
                f"{len(nodes)} need addresses from it. Give it a larger subnet, or {cure}.",
            )
    ours = [(f"the network {network.name}", ipaddress.ip_network(str(network.subnet))) for network in networks]
    theirs = list(_subnets_in_use(ctx, {network.name for network in networks})) if ours else []
    clashes: dict[str, str] = {}
    for (name, subnet), (other, its) in (*combinations(ours, 2), *((one, each) for one in ours for each in theirs)):
        if subnet.overlaps(its):
            clashes.setdefault(name, f"The subnet {subnet} of {name} overlaps {its} of {other}. Choose another.")
    for message in clashes.values():
        ctx.block("subnets_overlap", message)


def _subnets_in_use(
    ctx: Context, ours: set[str]
) -> Iterator[tuple[str, ipaddress.IPv4Network | ipaddress.IPv6Network]]:
    for kind, key in POOLS.items():
        for pool in (found for found in ctx.cluster.all(kind) if name_of(found) not in ours):
            yield f"the {kind} {name_of(pool)}", ipaddress.ip_network(pool["spec"][key], strict=False)
    for node in ctx.cluster.nodes:
        for subnet in dig(node.raw, "spec.podCIDRs", []):
            yield f"the pods of {node.name}", ipaddress.ip_network(subnet)


def _check_interfaces(ctx: Context, networks: list[Network]) -> None:
    """NFD's workers list each node's interfaces. Where they do not, verification finds the resource missing."""
    names: dict[str, set[str]] = {}
    for found in ctx.cluster.all("NodeFeature") if networks else []:
        instances = dig(found, "spec.features.instances", {})
        for element in (
            each for key in ("device", "virtual") for each in dig(instances.get(f"network.{key}"), "elements", [])
        ):
            node = labels_of(found).get("nfd.node.kubernetes.io/node-name", "")
            names.setdefault(node, set()).add(dig(element, "attributes.name", ""))
    known = [node for node in _rail_nodes(ctx) if node.name in names]
    for network in networks if known else []:
        lacking = [node for node in known if network.master not in names[node.name]]
        if len(lacking) == len(known):
            there = some(sorted(name for name in names[known[0].name] if name.startswith(("e", "ib", "bond"))), 12)
            message = f"No node has the interface {network.master} of {network.name}. {known[0].name} has {there}."
            ctx.block("interface_missing", f"{message} Correct its master.")
        elif lacking := [node for node in lacking if node.gpu]:
            ctx.warn("interface_missing", f"{listed(lacking)} has no interface {network.master} for {network.name}.")
