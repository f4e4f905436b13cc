"""Keeps the cluster at exactly one Node Feature Discovery. Where there is none, the first operator brings it."""

from __future__ import annotations

import json

from .. import olm
from ..api.objects import Object, dig, labels_of, manifest, name_of
from ..api.survey import Cluster, listed
from ..context import Context, Section, goal
from ..installation import Installation, subscription_for
from ..releases import NFD as IMAGE
from ..variables import NFD
from . import placement

_NAMESPACE = "openshift-nfd"
# Red Hat's sample leaves out 0207, which is InfiniBand.
_WORKER = {"sources": {"pci": {"deviceClassWhitelist": ["02", "03", "0200", "0207"], "deviceLabelFields": ["vendor"]}}}


def is_worker(pod_spec: Object) -> bool:
    commands = ((" ".join(each.get("command", [])), each["image"]) for each in dig(pod_spec, "containers", []))
    return any("nfd-worker" in command or (not command and IMAGE in image) for command, image in commands)


def workers(cluster: Cluster) -> list[Object]:
    return [found for found in cluster.all("DaemonSet") if is_worker(dig(found, "spec.template.spec", {}))]


def awaited(ctx: Context) -> Section | None:
    """The goal of having NFD's labels, unless the plan was made with them."""
    return goal("discovery") if not ctx.cluster.discovered or ctx.settings[NFD] == "install" else None


def in_chart(ctx: Context, installation: Installation, extras: Object) -> bool:
    """Whether this operator's chart runs NFD."""
    _check(ctx)
    release = installation.release
    others = [found for found in workers(ctx.cluster) if not _belongs(found, installation)]
    elsewhere = bool(others) or any(section["brings_nfd"] for section in ctx.earlier.values())
    if release and dig(release.values, "nfd.enabled", True):
        wanted = ctx.settings[NFD] != "existing" or not others
    else:
        wanted = not elsewhere and _lacking(ctx)
    wanted = bool(dig(extras, "nfd.enabled", wanted))
    if wanted and elsewhere:
        where = ", ".join(f"{found['metadata']['namespace']}/{name_of(found)}" for found in others) or "the other chart"
        ctx.block(
            "two_nfds",
            f"The {installation.operator.title}'s chart would run Node Feature Discovery beside that of {where}, and "
            f"the two would fight over the nodes' labels. Set {installation.operator.role}_values to "
            "{nfd: {enabled: false}}.",
        )
    elif not wanted and not elsewhere and not ctx.cluster.discovered and ctx.settings[NFD] != "existing":
        ctx.block(
            "no_nfd",
            f"nfd.enabled is false in {installation.operator.role}_values, and the cluster has no Node Feature "
            "Discovery, so no node would be seen to have a GPU or a NIC. Leave nfd.enabled out.",
        )
    return wanted


def through_olm(ctx: Context) -> Section | None:
    """On OpenShift NFD is an operator of its own. None when the cluster has it, or an earlier role brings it."""
    _check(ctx)
    if workers(ctx.cluster) or ctx.cluster.all("NodeFeatureDiscovery") or not _lacking(ctx):
        return None
    if any(section["brings_nfd"] for section in ctx.earlier.values()):
        return None
    namespace = dig(subscription_for(ctx.cluster, "nfd"), "metadata.namespace", _NAMESPACE)
    spec = {"workerConfig": {"configData": json.dumps(_WORKER)}}
    spec |= placement.tolerating(ctx, {}, "operand.workerTolerations")
    config = placement.subscription_config(ctx, None)
    return {
        "prepare": ctx.step(olm.subscribe(ctx, "nfd", namespace, "redhat-operators", "stable", config=config)),
        "subscribed": goal("subscription", package="nfd", version=None),
        "instance": ctx.step([manifest("NodeFeatureDiscovery", "nfd-instance", namespace, spec=spec)]),
    }


def _lacking(ctx: Context) -> bool:
    choice = ctx.settings[NFD]
    return choice == "install" or (choice == "auto" and (ctx.render_only or not ctx.cluster.discovered))


def _belongs(worker: Object, installation: Installation) -> bool:
    release = installation.release
    owner = (worker["metadata"]["namespace"], labels_of(worker).get("app.kubernetes.io/instance"))
    return release is not None and owner == (release.namespace, release.name)


def _check(ctx: Context) -> None:
    if ctx.render_only or not ctx.cluster.discovered:
        return
    found = workers(ctx.cluster)
    if not found and ctx.settings[NFD] == "auto":
        ctx.warn(
            "nfd_not_seen",
            "Nodes have the labels of Node Feature Discovery, so none is installed, but no worker of it runs. If the "
            f"labels are left over, set {NFD.name}=install.",
        )
    if ctx.openshift and len(namespaces := {worker["metadata"]["namespace"] for worker in found}) > 1:
        ctx.block("two_nfds", f"Node Feature Discovery runs in {' and '.join(sorted(namespaces))}. Remove all but one.")
    if unseen := [node for node in ctx.cluster.nodes if not node.discovered and not node.control_plane]:
        ctx.warn(
            "nodes_not_discovered",
            f"Node Feature Discovery has not labelled {listed(unseen)}, so any GPU or NIC there is left out. Its "
            "worker may not tolerate their taints: see gpudirect_tolerations.",
        )
