"""Plans an operator's subscription on OpenShift. Approval is manual, so that OLM never upgrades it unasked."""

from __future__ import annotations

from .api.objects import Object, dig, manifest, name_of, present
from .context import Context, Section, goal
from .installation import Installation, subscription_for
from .releases import tag, version_in
from .variables import CATALOG_SOURCE


def plan(ctx: Context, installation: Installation) -> Section:
    operator, version, found = installation.operator, installation.version, installation.subscription
    channel = tag(version[:2])
    if found is None or installation.upgrading:
        _check_catalog(ctx, installation)
    objects, patches = [], []
    start = f"{operator.package}.{tag(version)}"
    if found is None:
        objects = subscribe(ctx, operator.package, installation.namespace, "certified-operators", channel, start)
    elif installation.upgrading or (installation.named and installation.installed is None):
        spec = present(
            channel=channel, installPlanApproval="Manual", startingCSV=None if installation.installed else start
        )
        patches = [manifest("Subscription", name_of(found), installation.namespace, spec=spec)]
    bounded = found is None or installation.named or dig(found, "spec.startingCSV")
    return {
        "prepare": ctx.step(objects, patches),
        "release": None,
        "subscribed": goal("subscription", package=operator.package, version=list(version) if bounded else None),
        "running": goal("operator", role=operator.role),
    }


def subscribe(
    ctx: Context, package: str, namespace: str, source: str, channel: str, start: str | None = None
) -> list[Object]:
    if subscription_for(ctx.cluster, package):
        return []
    spec = present(
        name=package,
        channel=channel,
        source=ctx.settings[CATALOG_SOURCE] or source,
        sourceNamespace="openshift-marketplace",
        installPlanApproval="Manual",
        startingCSV=start,
    )
    # OLM installs nothing in a namespace that has two operator groups.
    group = manifest("OperatorGroup", namespace, namespace, spec={"targetNamespaces": [namespace]})
    groups = [] if ctx.cluster.all("OperatorGroup", namespace) else [group]
    return [manifest("Namespace", namespace), *groups, manifest("Subscription", package, namespace, spec=spec)]


def _check_catalog(ctx: Context, installation: Installation) -> None:
    operator, running = installation.operator, version_in(ctx.cluster.openshift or "")
    first, last = operator.openshift.get(installation.version[:2], (0, 0))
    if running and last and not (4, first) <= running[:2] <= (4, last):
        ctx.block(
            "openshift_unsupported",
            f"{operator.title} {tag(installation.version)} is published for OpenShift 4.{first} to 4.{last}, and this "
            f"is {ctx.cluster.openshift}. Set {operator.version_variable.name} to one that `oc describe "
            f"packagemanifest {operator.package} -n openshift-marketplace` lists.",
        )
