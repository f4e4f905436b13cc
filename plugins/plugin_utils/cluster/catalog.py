"""What an OpenShift cluster's own catalog offers of an operator."""

from __future__ import annotations

from .api.objects import dig
from .context import Context
from .releases import Operator, Version, version_in
from .variables import CATALOG_SOURCE

MARKETPLACE = "openshift-marketplace"
CERTIFIED = "certified-operators"


def channels(ctx: Context, operator: Operator, source: str | None = None) -> dict[str, list[Version]]:
    """Each channel's releases, oldest first. Empty where the cluster does not say."""
    source = source or ctx.settings[CATALOG_SOURCE] or CERTIFIED
    manifests = ctx.cluster.all("PackageManifest", MARKETPLACE, f"metadata.name={operator.package}")
    return {
        channel["name"]: sorted(version_in(entry["name"]) for entry in channel["entries"])
        for found in manifests
        if dig(found, "status.catalogSource") == source
        for channel in dig(found, "status.channels", [])
        if channel.get("entries")
    }


def default(ctx: Context, operator: Operator) -> Version:
    """The newest release that we know, of those that the cluster can have."""
    offered = {each for releases in channels(ctx, operator).values() for each in releases} if ctx.openshift else set()
    return max(offered.intersection(operator.releases), default=operator.releases[-1])
