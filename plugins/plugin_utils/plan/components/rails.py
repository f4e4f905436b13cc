"""The rails role: an address, an MTU and routing for each GPU's port, kept by the host's own network manager."""

from __future__ import annotations

from ipaddress import IPv4Interface, IPv4Network, ip_address
from typing import TypedDict

from ....module_utils.network import files, routing
from ....module_utils.network.model import Claim
from ....module_utils.network.ports import Rail
from ...inputs import values
from ...inputs.expectations import RDMA_DEVICES
from ...inputs.network import within
from ...inputs.variables import optional
from ..component import Component
from ..context import Context
from ..section import File, Section
from ..stack import addresses, network, rail_files
from ..stack.addresses import Addressing
from ..stack.rail_files import Link

_ROLE = "rails"
_JUMBO, _FIRST_TABLE, _FULL_MEMBER = 9000, 1100, 0x8000
# IPoIB's datagrams, on a fabric of 4096 bytes.
_MOST_IPOIB_MTU = 4092
# What the kernel keeps of a parent's name in a partition's.
_PARENT_LETTERS = 10


def _read_pkey(value: object) -> int | None:
    """The default partition is the parent's own."""
    if values.text(value).isdecimal() and 8000 <= int(values.text(value)) <= 9999:
        raise values.BadValueError(f'could be decimal or hexadecimal. Write it in quotes, as "0x{values.text(value)}"')
    key = within(1, 0xFFFF)(value) | _FULL_MEMBER
    if key == _FULL_MEMBER:
        raise values.BadValueError("is no partition's key")
    return None if key == 0xFFFF else key


def _read_manager(value: object) -> str:
    return values.choice(*files.MANAGERS)(values.text(value).lower().removeprefix("systemd-"))


MTU = optional("rails_mtu", within(1280, 9978))
PKEY = optional("rails_pkey", _read_pkey)
MANAGER = optional("rails_manager", _read_manager)


class Port(TypedDict):
    gpu: str
    interface: str | None
    address: str


class Rails(Section, total=False):
    ports: list[Port]
    links: list[Link]
    manager: str | None
    # The links that the manager must take up anew, and the interfaces that are rails no longer.
    due: list[Link]
    released: list[str]


def plan(ctx: Context) -> Rails:
    asked = ctx.settings.named(addresses.ADDRESSES) or ctx.settings.named(addresses.SUBNET)
    nothing = Rails(enabled=ctx.enabled(_ROLE, default=asked), ports=[], links=[], manager=None, due=[], released=[])
    rails = network.rails(ctx, _ROLE) if nothing["enabled"] else []
    if not (rails and (chosen := addresses.choose(ctx, len(rails)))):
        return nothing | {"wants": {"files": []}, "install": []}
    manager, found = _manager(ctx), ctx.survey.network
    shared = any(
        one.own.network.overlaps(other.own.network) for index, one in enumerate(chosen) for other in chosen[:index]
    )
    links = [_link(ctx, rail, each, shared) for rail, each in zip(rails, chosen, strict=True)]
    # The others have no interface yet, or not the one that they will have.
    ready = [rail for rail in rails if manager and rail.interface and not network.changes_type(ctx, rail)]
    texts = {rail.number: rail_files.of(links[rail.number], manager or "") for rail in ready}
    unlike = [rail for rail in ready if _differs(ctx, links[rail.number], texts[rail.number])]
    network.left_alone(ctx, _ROLE, [rail for rail in rails if rail.protected and (rail in unlike or rail not in ready)])
    free = [rail for rail in rails if not rail.protected]
    _check_overlap(ctx, rails, [chosen[rail.number] for rail in free])
    due = [rail for rail in unlike if rail in free]
    for rail in (rail for rail in ready if rail in free):
        _check_port(ctx, rail, links[rail.number], rail in due)
    wanted = [file for rail in ready if rail in free for file in texts[rail.number]]
    stale = _stale(ctx, [rail for rail in rails if rail not in ready or rail.protected], wanted)
    gone = {files.nic_of(path) for path in stale} - {rail.nic.address for rail in rails}
    if gone and not ctx.settings.named(RDMA_DEVICES):
        message = (
            f"{', '.join(sorted(filter(None, gone)))} was a rail, and it or its GPU is gone, so other rails would get "
            f"new addresses. Repair the host, or name the rails that it has now in {RDMA_DEVICES.name}."
        )
        ctx.findings.block("rail_missing", message, _ROLE)
    released = [each.name for each in found.interfaces if each.nic in gone]
    # Under netplan, networkd may look at every other port again too.
    up = [rail for rail in due if rail.active or manager == "netplan"] or released
    return {
        **nothing,
        "ports": [
            Port(gpu=rail.gpu, interface=links[rail.number]["interface"], address=links[rail.number]["address"])
            for rail in free
        ],
        "links": [links[rail.number] for rail in free],
        "manager": manager,
        "due": [links[rail.number] for rail in due],
        "released": released,
        "install": ctx.missing(ctx.family.packages.needed_by(ctx, "ipoib" if rails[0].infiniband else _ROLE)),
        "wants": {"files": [*wanted, *(File(path=path, content="", wanted=False) for path in stale)]},
        "repairs": [rail.interface or "" for rail in due] + released,
        "bounces": [f"the addresses, routes or MTU change on {len(up)} of the rails"] if up else [],
        "shown": {"rails": _in_words([links[rail.number] for rail in free], manager)} if free else {},
    }


def _manager(ctx: Context) -> str | None:
    have, named = ctx.survey.network.managers, ctx.settings[MANAGER]
    if ctx.survey.live and not (named in have if named else have):
        message = (
            f"The rails need a network manager, and this host does not use {named or ' or '.join(files.MANAGERS)}. "
            "`systemctl enable --now systemd-networkd` starts one that takes only the ports that it has files for."
        )
        ctx.findings.block("no_network_manager", message, _ROLE)
    return named or next(iter(have), None)


def _link(ctx: Context, rail: Rail, chosen: Addressing, shared: bool) -> Link:
    mtu, pkey = ctx.settings[MTU], ctx.settings[PKEY]
    if rail.infiniband and (mtu or 0) > _MOST_IPOIB_MTU:
        _block_once(
            ctx, "bad_value", f"{MTU.name}={mtu} is more than IPoIB's {_MOST_IPOIB_MTU}. Leave it unset on InfiniBand."
        )
    if pkey and not rail.infiniband:
        _block_once(ctx, "bad_value", f"{PKEY.name} is for InfiniBand, and the rails are Ethernet.")
    parent = rail.interface if pkey and rail.infiniband else None
    return Link(
        rail=rail.number,
        nic=rail.nic.address,
        interface=f"{parent[:_PARENT_LETTERS]}.{pkey:04x}" if parent else rail.interface,
        infiniband=rail.infiniband,
        parent=parent,
        pkey=f"{pkey:#06x}" if parent else None,
        address=str(chosen.own),
        mtu=mtu or (None if rail.infiniband else _JUMBO),
        gateway=str(chosen.gateway) if chosen.gateway else None,
        routes=list(map(str, chosen.routes)),
        table=_FIRST_TABLE + rail.number if shared or chosen.gateway else None,
    )


def _differs(ctx: Context, link: Link, wanted: list[File]) -> bool:
    found = ctx.survey.network
    texts = {path: text for path, text in found.files.items() if files.nic_of(path) == link["nic"]}
    return texts != {file["path"]: file["content"].strip() for file in wanted} or bool(routing.unlike_plan(link, found))


def _stale(ctx: Context, untouched: list[Rail], wanted: list[File]) -> list[str]:
    kept = {*(rail.nic.address for rail in untouched), *network.vital(ctx.survey), None}
    paths = {file["path"] for file in wanted}
    ours = {files.nic_of(path) for path in paths}
    return [path for path in ctx.survey.network.files if path not in paths and files.nic_of(path) not in kept - ours]


def _check_overlap(ctx: Context, rails: list[Rail], chosen: list[Addressing]) -> None:
    found, nics = ctx.survey.network, {rail.nic.address for rail in rails}
    nics |= set(filter(None, map(files.nic_of, found.files))) - network.vital(ctx.survey)
    own = {each.name for each in found.interfaces if each.nic in nics}
    others = [
        (IPv4Network(route.network, strict=False), f"{route.network} on {route.interface}")
        for route in found.routes
        if route.on_link and route.interface not in own and not route.network.endswith("/0")
    ]
    others += [
        (IPv4Network(use.peer), f"{use.peer}, which {use.what} reaches over {use.interface}")
        for use in found.uses
        if use.peer and use.interface not in own and ip_address(use.peer).version == 4
    ]
    ours = [each for rail in chosen for each in (rail.own.network, *rail.routes)]
    for theirs, words in others:
        if clash := next((each for each in ours if each.overlaps(theirs)), None):
            _block_once(
                ctx, "rails_overlap", f"The rails' {clash} overlaps {words}. Give the rails networks of their own."
            )


def _check_port(ctx: Context, rail: Rail, link: Link, due: bool) -> None:
    found = ctx.survey.network
    port = found.interface(rail.interface)
    for claim in (claim for claim in found.claims if claim.interface in (rail.interface, link["interface"])):
        if what := _conflict(claim, link):
            message = (
                f"{claim.path} gives {claim.interface} {what}. Take the port out of that file, or name other rails."
            )
            ctx.findings.block("rails_port_configured", message, _ROLE)
    if port and port.master:
        ctx.findings.block(
            "rails_port_configured", f"{port.name} is in {port.master}, so it can have no address.", _ROLE
        )
    if link["parent"] and len(link["parent"]) > _PARENT_LETTERS:
        message = (
            f"{link['parent']} is too long a name for a partition's parent. Rename it to {_PARENT_LETTERS} letters."
        )
        ctx.findings.block("rails_name_too_long", message, _ROLE)
    had = [each.text for each in (port and not link["parent"] and port.addresses) or ()]
    ours = rail.nic.address in map(files.nic_of, found.files)
    if due and rail.nic.address in network.vital(ctx.survey) and not (ours and link["address"] in had):
        message = f"The host's connection, default route or storage runs over {rail}. Name other rails."
        ctx.findings.block("nic_cuts_connection", message, _ROLE)
    elif due and not ours and (lost := [each for each in had if each != link["address"]]):
        ctx.findings.warn(
            "rails_address_replaced", f"{rail.interface} has {', '.join(lost)} now, and will lose that.", _ROLE
        )


def _conflict(claim: Claim, link: Link) -> str | None:
    same = {link["address"], link["address"].partition("/")[0]} if claim.interface == link["interface"] else set()
    others = [address for address in claim.addresses if address not in same]
    other_mtu = claim.mtu and link["mtu"] and claim.mtu != link["mtu"]
    return claim.other or ", ".join(others) or (f"the MTU {claim.mtu}" if other_mtu else None)


def _block_once(ctx: Context, name: str, message: str) -> None:
    if all(each.message != message for each in ctx.findings.blockers):
        ctx.findings.block(name, message, _ROLE)


def _in_words(links: list[Link], manager: str | None) -> str:
    """Without the host's own addresses, so that like hosts are shown once."""
    first, subnets = links[0], list(dict.fromkeys(IPv4Interface(link["address"]).network for link in links))
    names = " to ".join(dict.fromkeys(map(str, (subnets[0], subnets[-1]))))
    words = [
        f"{len(links)} {'IPoIB' if first['infiniband'] else 'RoCE'} {'port' if len(links) == 1 else 'ports'}",
        f"each on a /{subnets[0].prefixlen}" if subnets[0].prefixlen >= 30 else f"in {names}",
        first["pkey"] and f"partition {first['pkey']}",
        first["mtu"] and f"MTU {first['mtu']}, which the switches must carry",
        first["table"] and "a routing table for each",
        manager and f"by {manager}",
    ]
    return ", ".join(str(word) for word in words if word)


COMPONENT = Component(plan, (*addresses.VARIABLES, MTU, PKEY, MANAGER), phase="booted", checks=(_ROLE, "infiniband"))
