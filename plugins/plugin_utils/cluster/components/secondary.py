"""Plans the optional secondary network, which gives a pod an interface on the RDMA NIC."""

from __future__ import annotations

import ipaddress
import json
from dataclasses import dataclass
from typing import Any

from ...inputs import values
from ...inputs.variables import optional
from ..api.objects import Object, dig, manifest, name_of, present
from ..context import Context
from ..variables import dns_label, mapping, positive


def _subnet(value: Any) -> str:
    try:
        return str(ipaddress.ip_network(values.text(value)))
    except ValueError:
        raise values.BadValueError("is not a subnet such as 192.168.100.0/22") from None


def _address(value: Any) -> str:
    try:
        return str(ipaddress.ip_address(values.text(value)))
    except ValueError:
        raise values.BadValueError("is not an IP address") from None


_READERS = {
    "master": values.matching(r"[\w.-]{1,15}", "the name of a network interface"),
    "type": values.choice("macvlan", "ipoib"),
    "name": dns_label,
    "namespace": dns_label,
    "mtu": positive,
    "subnet": _subnet,
    "per_node": positive,
    "gateway": _address,
    "ipam": mapping,
}


@dataclass(frozen=True)
class Network:
    master: str
    type: str = "macvlan"
    name: str = "rdma"
    namespace: str = "default"
    mtu: int | None = None
    subnet: str | None = None
    per_node: int = 16
    gateway: str | None = None
    ipam: Object | None = None


def _network(value: Any) -> Network:
    fields: Object = {}
    for key, given in mapping(value).items():
        if key not in _READERS:
            raise values.BadValueError(f"has the key {key}, which is not one of {', '.join(_READERS)}")
        try:
            fields[key] = _READERS[key](given)
        except values.BadValueError as error:
            raise values.BadValueError(f"has a {key} that {error}") from None
    if "master" not in fields or ("subnet" in fields) == ("ipam" in fields):
        raise values.BadValueError("needs master (the NIC's interface), and either subnet or ipam")
    network = Network(**fields)
    if network.type == "ipoib" and network.mtu:
        raise values.BadValueError("has an mtu, which an ipoib network takes from its master")
    if network.subnet:
        subnet = ipaddress.ip_network(network.subnet)
        if not 2 <= network.per_node <= subnet.num_addresses - 2:
            raise values.BadValueError(f"needs a per_node of at least 2 that fits into {subnet}")
        if network.gateway and ipaddress.ip_address(network.gateway) not in subnet:
            raise values.BadValueError(f"has a gateway outside {subnet}")
    return network


NETWORK = optional("network_operator_secondary_network", _network)


def components(ctx: Context, running: Object) -> list[str]:
    """The parts of the NicClusterPolicy that the network needs."""
    network = ctx.settings[NETWORK]
    if network is None:
        return []
    has_multus = ctx.openshift or any("multus" in name_of(found) for found in ctx.cluster.all("DaemonSet"))
    needed = {
        "secondaryNetwork.multus": not has_multus or dig(running, "secondaryNetwork.multus"),
        "secondaryNetwork.cniPlugins": not ctx.openshift,
        "secondaryNetwork.ipoib": network.type == "ipoib",
        "nvIpam": network.subnet,
    }
    return [path for path, wanted in needed.items() if wanted]


def objects(ctx: Context, operator_namespace: str) -> list[Object]:
    network = ctx.settings[NETWORK]
    if network is None:
        return []
    if not ctx.render_only and network.namespace != operator_namespace and not ctx.has_namespace(network.namespace):
        ctx.block("namespace_missing", f"{NETWORK.name} names the namespace {network.namespace}. Create it first.")
    ipam = network.ipam or {"type": "nv-ipam", "poolName": network.name}
    spec = {"networkNamespace": network.namespace, "master": network.master, "ipam": json.dumps(ipam)}
    made = manifest("IPoIBNetwork", network.name, spec=spec)
    if network.type == "macvlan":
        made = manifest("MacvlanNetwork", network.name, spec=present(**spec, mode="bridge", mtu=network.mtu))
    if not network.subnet:
        return [made]
    pool = present(subnet=network.subnet, perNodeBlockSize=network.per_node, gateway=network.gateway)
    return [manifest("IPPool", network.name, operator_namespace, spec=pool), made]
