"""Plans the Network Operator: its installation, its policy, its networks, and what those do to running drivers."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from ...inputs.variables import Variable
from .. import helm, installation, olm
from ..api import jobs
from ..api.nodes import ARCH
from ..api.objects import Object, changed_paths, dig, manifest, merge, name_of, present
from ..context import Context, Section, goal
from ..installation import Installation
from ..releases import NETWORK_OPERATOR, NFD, Image, network_images, tag
from ..variables import extras
from . import distribution, nfd, nic_policy, nic_resources, placement, rails, restarts, secondary
from .nic_policy import POLICY, Specs

VALUES = extras("network_operator_values")
VARIABLES: tuple[Variable[Any], ...] = (
    NETWORK_OPERATOR.version_variable,
    NETWORK_OPERATOR.namespace_variable,
    *nic_policy.VARIABLES,
    distribution.CNI_BINARIES,
    VALUES,
)

_IN_CHART = ("operator", "operator.ofedDriver.initContainer", NFD)
# From this release on, the operator restarts a device plugin whose settings have changed.
_FIRST_TO_RESTART_PLUGINS = (26, 1)
# The schema of this chart's NFD has Helm fetch parts of itself from the internet.
_WITH_REMOTE_SCHEMA = (25, 10, 0)


def plan(ctx: Context) -> Section:
    chosen = installation.choose(ctx, NETWORK_OPERATOR)
    images, sent = network_images(chosen.version), chosen.values
    placement.check(ctx)
    if ctx.openshift:
        discovery = nfd.through_olm(ctx)
        brings_nfd, in_chart = discovery is not None, []
        install = olm.plan(ctx, chosen, placement.subscription_config(ctx, chosen.subscription))
        if ctx.settings[VALUES]:
            ctx.block("bad_value", f"{VALUES.name} holds Helm values, and OpenShift uses no Helm. Use {POLICY.name}.")
    else:
        discovery, brings_nfd = None, nfd.in_chart(ctx, chosen, ctx.settings[VALUES])
        sent = _values(ctx, chosen, images, brings_nfd)
        install = helm.plan(ctx, chosen, sent, skip_schema=brings_nfd and chosen.version == _WITH_REMOTE_SCHEMA)
        in_chart = [str(helm.image_in(sent, path, images[path])) for path in _IN_CHART if path != NFD or brings_nfd]
    specs = nic_policy.plan(ctx, chosen, images)
    _guard(ctx, chosen, specs, sent)
    networks = secondary.objects(ctx, chosen.namespace) if specs.after else []
    named = rails.networks(ctx.settings) if networks else []
    configures_plugins = ctx.settings[nic_resources.RESOURCES] or ctx.settings[POLICY] or named
    stale_plugins = configures_plugins and chosen.version < _FIRST_TO_RESTART_PLUGINS
    policy = [] if specs.applied is None else [manifest("NicClusterPolicy", nic_policy.NAME, spec=specs.applied)]
    return {
        "namespace": chosen.namespace,
        "brings_nfd": brings_nfd,
        "nfd": discovery,
        "discovered": nfd.awaited(ctx),
        "install": install,
        "spec": specs.after,
        "policy": ctx.step(policy),
        "plugins": goal("plugin_settings", namespace=chosen.namespace) if stale_plugins else None,
        "configured": goal("network", namespace=chosen.namespace, networks=[]) if networks else None,
        "networks": ctx.step(networks),
        "verified": goal(
            "network",
            namespace=chosen.namespace,
            networks=[[each["kind"], name_of(each)] for each in networks],
            rails=[network.offered_as for network in named if network.resource],
        ),
        "usage": secondary.usage(ctx, nic_resources.names(specs.after)) if networks else None,
        "images": [*in_chart, *_policy_images(ctx, images, specs.after)],
    }


def _values(ctx: Context, chosen: Installation, images: dict[str, Image], brings_nfd: bool) -> Object:
    # The rule labels the nodes that have NICs. Helm refuses it where no NFD has brought its CRD.
    rule = brings_nfd or ctx.cluster.serves("NodeFeatureRule")
    settled = chosen.release and brings_nfd == dig(chosen.values, "nfd.enabled", True)
    before = merge(chosen.values, ctx.settings[VALUES])
    return merge(
        chosen.values,
        {} if settled else {"nfd": {"enabled": brings_nfd, "deployNodeFeatureRules": rule}},
        helm.registry_values(ctx, {path: images[path] for path in _IN_CHART}),
        present(imagePullSecrets=ctx.pull_secrets),
        helm.nfd_pull_secrets(ctx),
        placement.chart_values(ctx, chosen.values, brings_nfd),
        distribution.cni_values(ctx, chosen, before) if rails.networks(ctx.settings) else {},
        ctx.settings[VALUES],
    )


def _guard(ctx: Context, chosen: Installation, specs: Specs, values: Object) -> None:
    """A driver pod reloads the NIC's driver when it starts, on every node with a Mellanox device."""
    why = [f"the operator's upgrade to {tag(chosen.version)}"] * chosen.upgrading
    why += changed_paths(chosen.values, values, "operator.ofedDriver") if chosen.release else []
    why += restarts.template_changes(specs.running, specs.after, "ofedDriver", "global", "tolerations", "nodeAffinity")
    started: dict[str, Object | None] = {}
    replaced: dict[str, Object | None] = {}
    stopped: dict[str, Object | None] = {}
    for node in (each for each in ctx.cluster.nodes if each.mellanox or not ctx.cluster.discovered):
        old, new = (
            spec.get("ofedDriver") if node.tolerated_by(placement.GPU_TAINT + spec.get("tolerations", [])) else None
            for spec in (nic_policy.for_node(ctx.cluster, each, node) for each in (specs.running, specs.after))
        )
        policy = dig(new, "upgradePolicy", {})
        if new and not old:
            started[node.name] = policy if policy.get("safeLoad") else None
        elif old and not new:
            stopped[node.name] = None
        elif old and why and policy.get("autoUpgrade"):
            replaced[node.name] = policy
    if not (started or replaced or stopped) or ctx.render_only:
        return
    running = jobs.on_gpus_or_nics(ctx.cluster)
    inbox = f"Or set {nic_policy.DRIVER.name}=inbox to keep the kernel's driver. "
    slow = restarts.paced_way(", which is slow on a large cluster")
    restarts.guard(ctx, "loads the DOCA driver in place of the NICs' own", [], started, running, slow + inbox)
    restarts.guard(ctx, "restarts the DOCA driver", why, replaced, running, restarts.paced_way())
    restarts.guard(ctx, "stops the DOCA driver", why, stopped, running, "")


def _policy_images(ctx: Context, images: dict[str, Image], spec: Object) -> list[str]:
    names = []
    for path, default in images.items():
        if not isinstance(component := dig(spec, path), dict):
            continue
        given = spec.get("global", {}) | component
        image = Image(*(str(given.get(key, value)) for key, value in asdict(default).items()))
        if path != "ofedDriver" or image.version.startswith("sha256:"):
            names.append(str(image))
            continue
        for node in ctx.cluster.nic_nodes:
            kernel = f"-{node.kernel}" if component.get("forcePrecompiled") else ""
            names += [f"{image}{kernel}-{''.join(node.os)}-{node.labels.get(ARCH)}"] if node.os else []
    return names
