"""One direction of one pair: the commands for each side, and the reading of what they printed."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from ipaddress import ip_address, ip_network
from typing import Any, TypeVar

from ...module_utils.base.errors import HostError, explain
from ...module_utils.parsers.perftest import parse
from ..facts import rebuild
from . import schedule, signs
from .batches import Batches
from .model import Crossing, End, GpuPort, Node, Transfer

T = TypeVar("T")

# For CUDA to start, and for queues to drain.
_SLACK_SECONDS = 60
# A server also waits while Ansible works through the other hosts.
_WAIT_SECONDS = 900
_USUAL_TRANSPORT = "RC"
_MEMORY_ARGUMENTS = {"peermem": [], "dmabuf": ["--use_cuda_dmabuf"]}


def orders(
    host: str, sender: Node, receiver: Node, round_: int, batches: Batches | None = None, seconds: int = 0
) -> dict[str, Any]:
    """`listen` and `send` are that host's tests, as the module ib_write_bw takes them.

    Without `batches`, the transfers run one at a time. `seconds` lengthens all of them but the retests.
    The sender is the `client` and writes. Where one of the two hosts cannot write, the receiver is, and reads.
    """
    read = sender.only_reads or receiver.only_reads
    client, server = (receiver, sender) if read else (sender, receiver)
    if batches is None:
        batches = [[each] for each in schedule.transfers(sender, receiver, round_)]
    transfers, listen, send, servers = {}, [], [], set()
    ports: dict[str, dict[str, Any]] = {}
    lengths = [server.seconds if batch[0].retest else max(seconds, server.seconds) for batch in batches]
    numbered = ((number, replace(transfer, read=read)) for number, batch in enumerate(batches) for transfer in batch)
    for index, (number, transfer) in enumerate(numbered):
        # No other round uses this ID, so a lost host's earlier output is never read as new.
        test: dict[str, Any] = {"id": round_ * 1000 + index, "port": server.port + index, "batch": number}
        if read:
            test["verb"] = "read"
        calling, serving = transfer.client_and_server
        address = "127.0.0.1" if client.name == server.name else _address(client, server, serving.rail)
        servers.add(address)
        own, other = transfer.ends("send" if host == sender.name else "receive")
        # The path's MTU is tried along a port's own rail, whose transfers come first.
        peer = other.rail if own.host == client.name != other.host else None
        ports.setdefault(own.rail.key, _watched(own.rail, peer))
        transfers[str(test["id"])] = asdict(transfer)
        shared = [*server.arguments, f"--duration={lengths[number]}"]
        listen.append({**test, "arguments": [*shared, *_arguments(serving)]})
        send.append({**test, "arguments": [*shared, *_arguments(calling), address]})
    return {
        "sender": sender.name,
        "receiver": receiver.name,
        "client": client.name,
        "server": server.name,
        "transfers": transfers,
        "listen": listen if host == server.name else [],
        "send": send if host == client.name else [],
        "servers": sorted(servers),
        # Behind a NAT, the clients come from the address at which Ansible reaches their host.
        "outside": [client.login] if client.login and server.login in servers else [],
        "ports": list(ports.values()),
        "timeout": max(lengths, default=0) + _SLACK_SECONDS,
        "lifetime": sum(lengths) + _SLACK_SECONDS * len(lengths) + _WAIT_SECONDS,
    }


def by_side(given: Mapping[str, Any], *, client: T, server: T) -> dict[str, T]:
    """What the client and the server of some `orders` saw, as the `sender`'s and the `receiver`'s."""
    wrote = given["client"] == given["sender"]
    return {"sender": client, "receiver": server} if wrote else {"sender": server, "receiver": client}


def measured(
    given: Mapping[str, Any], sent: Mapping[str, str], heard: Mapping[str, str], seen: Mapping[str, Any] | None = None
) -> list[Transfer]:
    """Complete the transfers of some `orders` from the outputs of their clients and servers. `seen` is for signs.py."""
    done = [_read(rebuild(Transfer, each), sent.get(key), heard.get(key)) for key, each in given["transfers"].items()]
    # Where no switch joins the rails, the transfers between them time out, and the ports count that as loss.
    misleading = "loss" if any(each.across and not each.gbps for each in done) else None
    return [
        replace(each, signs=[sign for sign in signs.read(each, seen or {}) if sign.kind != misleading]) for each in done
    ]


def recorded(node: Node, done: Sequence[Transfer]) -> Node:
    """The host with those results added to its own."""
    crossings = [
        Crossing(
            each.across,
            each.sender.host,
            each.sender.rail.key,
            each.receiver.host,
            each.receiver.rail.key,
            each.gbps,
            each.ceiling_gbps,
            each.evidence,
        )
        for each in done
        if each.across and each.sender.host == node.name
    ]
    own = [each for each in done if not each.across]
    return replace(node, transfers=node.transfers + own, crossings=node.crossings + crossings)


def _address(client: Node, server: Node, rail: GpuPort) -> str:
    """perftest's handshake binds to no address, so it finds a routed rail only by the main table."""
    hidden = (
        rail.address == rail.source
        and client.routes
        and not any(ip_address(rail.address) in ip_network(each, strict=False) for each in client.routes)
    )
    return server.login or rail.address if hidden else rail.address


def _watched(rail: GpuPort, peer: GpuPort | None) -> dict[str, Any]:
    port: dict[str, Any] = {"device": rail.device, "port": rail.port, "interface": rail.interface}
    if peer and rail.source and peer.source and rail.mtu and peer.mtu:
        port |= {"source": rail.source, "peer": peer.source, "mtu": min(rail.mtu, peer.mtu)}
    return port


def _arguments(end: End) -> list[str]:
    rail = end.rail
    gid = [] if rail.gid_index is None else [f"--gid-index={rail.gid_index}"]
    memory = [f"--use_cuda_bus_id={rail.gpu}", *_MEMORY_ARGUMENTS[end.memory]] if end.on_gpu else []
    if end.data_direct:
        memory.append("--use_data_direct")
    if rail.over_pcie and end.memory == "dmabuf":
        memory.append("--use_cuda_pcie_mapping")
    transport = [] if rail.kind.transport == _USUAL_TRANSPORT else [f"--connection={rail.kind.transport}"]
    numbers = {"tclass": rail.traffic_class, "sl": rail.service_level, "pkey_index": rail.pkey_index}
    marks = [f"--{name}={value}" for name, value in numbers.items() if value]
    return [f"--ib-dev={rail.device}", f"--ib-port={rail.port}", *transport, *gid, *marks, *memory]


def _read(transfer: Transfer, sent: str | None, heard: str | None) -> Transfer:
    calling, serving = transfer.client_and_server
    if sent is None or heard is None:
        lost = serving if heard is None else calling
        return replace(transfer, cause="fabric_unreachable", evidence=f"{lost.host} gave no result.")
    client, server = parse(sent), parse(heard)
    # A table that shows a rate of 0 has come from a run in which everything was set up.
    if not client["ok"] and (client["errors"] or server["errors"] or client["gbps"] != 0):
        # The server's own complaint comes first: the client then only says that it lost its partner.
        outputs = [heard, sent] if server["errors"] else [sent]
        found = [explain(HostError("", output=output)) for output in outputs]
        best = next((each for each in found if each["cause"]), found[0])
        return replace(transfer, cause=best["cause"], evidence=best["evidence"])
    for end, run in ((calling, client), (serving, server)):
        if end.on_gpu and not (run["gpu_memory"] and run["dmabuf"] == (end.memory == "dmabuf")):
            evidence = f"perftest on {end.host} does not show that it used GPU memory by {end.memory}."
            return replace(transfer, cause="perftest_without_cuda", evidence=evidence)
    return replace(transfer, gbps=round(client["gbps"], 2))
