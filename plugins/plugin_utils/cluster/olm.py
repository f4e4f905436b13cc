"""Plans an operator's subscription on OpenShift. Approval is manual, so that OLM never upgrades it unasked."""

from __future__ import annotations

from . import catalog
from .api.objects import Object, dig, manifest, name_of, present
from .context import Context, Section, goal
from .installation import Installation, subscription_for
from .releases import tag
from .variables import CATALOG_SOURCE


def plan(ctx: Context, installation: Installation, config: Object) -> Section:
    """`config` is what is to be set of the subscription's own."""
    operator, version, found = installation.operator, installation.version, installation.subscription
    objects, changes = [], present(config=config or None)
    start = f"{operator.package}.{tag(version)}"
    if found is None:
        channel = _channel(ctx, installation)
        objects = subscribe(ctx, operator.package, installation.namespace, catalog.CERTIFIED, channel, start, config)
    elif installation.upgrading or (installation.named and installation.installed is None):
        changes |= present(
            channel=_channel(ctx, installation),
            installPlanApproval="Manual",
            startingCSV=None if installation.installed else start,
        )
    patches = (
        [manifest("Subscription", name_of(found), installation.namespace, spec=changes)] if found and changes else []
    )
    bounded = found is None or installation.named or dig(found, "spec.startingCSV")
    return {
        "prepare": ctx.step(objects, patches),
        "release": None,
        "subscribed": goal("subscription", package=operator.package, version=list(version) if bounded else None),
        "running": goal("operator", role=operator.role),
    }


def subscribe(
    ctx: Context,
    package: str,
    namespace: str,
    source: str,
    channel: str,
    start: str | None = None,
    config: Object | None = None,
) -> list[Object]:
    if subscription_for(ctx.cluster, package):
        return []
    spec = present(
        name=package,
        channel=channel,
        source=ctx.settings[CATALOG_SOURCE] or source,
        sourceNamespace=catalog.MARKETPLACE,
        installPlanApproval="Manual",
        startingCSV=start,
        config=config or None,
    )
    # OLM installs nothing in a namespace that has two operator groups.
    group = manifest("OperatorGroup", namespace, namespace, spec={"targetNamespaces": [namespace]})
    groups = [] if ctx.cluster.all("OperatorGroup", namespace) else [group]
    return [manifest("Namespace", namespace), *groups, manifest("Subscription", package, namespace, spec=spec)]


def _channel(ctx: Context, installation: Installation) -> str:
    operator, version, installed = installation.operator, installation.version, installation.installed
    offered = catalog.channels(ctx, operator, dig(installation.subscription, "spec.source"))
    series = tag(version[:2])
    # Without a skipRange, only `stable` has a way from one series to the next.
    crosses = installed is not None and installed[:2] != version[:2] and not operator.skips_to_head
    order = ["stable"] if crosses else [series, "stable", *offered]
    channel = next((name for name in order if version in offered.get(name, ())), None)
    variable = operator.version_variable.name
    if offered and channel is None:
        releases = ", ".join(map(tag, sorted({each for name in order for each in offered.get(name, ())})))
        ctx.block(
            "openshift_unsupported",
            f"This cluster's catalog has no {operator.title} {tag(version)}. Set {variable} to one of {releases}.",
        )
    elif channel and installed and operator.skips_to_head and version < offered[channel][-1]:
        ctx.block(
            "upgrade_skips_release",
            f"OLM upgrades the {operator.title} straight to the newest of its channel, and cannot stop at "
            f"{tag(version)}. Set {variable}={tag(offered[channel][-1])}.",
        )
    return channel or order[0]
