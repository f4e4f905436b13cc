"""The users' work that a restart of a node or of its driver would end."""

from __future__ import annotations

from collections.abc import Callable

from .nodes import GPU, MIG
from .objects import Object, count, dig, name_of
from .survey import Cluster

_PLATFORM_NAMESPACES = ("kube-", "openshift-", "nvidia-", "gpu-operator")


def gpu_jobs(cluster: Cluster) -> dict[str, str]:
    """Map each node that has a pod on a GPU to one such pod."""

    def holds_gpu(pod: Object) -> bool:
        limits = (dig(container, "resources.limits", {}) for container in dig(pod, "spec.containers", []))
        asked = any(name.startswith((GPU, MIG)) and count(amount) for each in limits for name, amount in each.items())
        return asked or bool(dig(pod, "spec.resourceClaims"))

    return _by_node(cluster, holds_gpu)


def undrained(cluster: Cluster) -> dict[str, str]:
    """Map each node that a drain would have to clear of users' pods to one such pod."""

    def is_users(pod: Object) -> bool:
        stays = any(owner["kind"] in ("DaemonSet", "Node") for owner in dig(pod, "metadata.ownerReferences", []))
        return not stays and not pod["metadata"]["namespace"].startswith(_PLATFORM_NAMESPACES)

    return _by_node(cluster, is_users) | gpu_jobs(cluster)


def _by_node(cluster: Cluster, counts: Callable[[Object], bool]) -> dict[str, str]:
    pods = filter(counts, cluster.all("Pod", None, "status.phase=Running"))
    return {dig(pod, "spec.nodeName"): f"{pod['metadata']['namespace']}/{name_of(pod)}" for pod in pods}
