"""A stand-in cluster in memory, for the planner and the judges."""

from ansible_collections.gpudirect.rdma.plugins.plugin_utils.cluster import planner
from ansible_collections.gpudirect.rdma.plugins.plugin_utils.cluster.api.survey import Cluster, HelmRelease

from tests.cluster.standins import objects

NFD = "feature.node.kubernetes.io/"
KUBERNETES = ("network_operator", "gpu_operator", "bandwidth_test")
OPENSHIFT = ("network_operator", "gpu_operator", "instaslice", "bandwidth_test")
GKE = ("gke_nccl_rdma", "bandwidth_test")


class Memory:
    def __init__(self, *made, releases=()):
        self.made, self._releases = list(made), dict(releases)

    def objects(self, kind, namespace, fields):
        found = [each for each in self.made if each["kind"] == kind]
        found = [each for each in found if namespace in (None, each["metadata"].get("namespace"))]
        for part, key, value in (rule.replace("=", ".", 1).split(".", 2) for rule in filter(None, [fields])):
            found = [each for each in found if each.get(part, {}).get(key) == value]
        return found

    def releases(self, chart):
        return [
            HelmRelease(chart, chart, version, "deployed", {}) for version in filter(None, [self._releases.get(chart)])
        ]

    def log(self, pod, container, previous):
        return ""

    def run(self, pod, container, command):
        return ""


def labelled(node, gpu=True, nic=True, **labels):
    """The node after Node Feature Discovery has seen it."""
    found = {"system-os_release.ID": "ubuntu", "system-os_release.VERSION_ID": "24.04", **labels}
    found |= {"pci-10de.present": "true"} if gpu else {}
    found |= {"pci-15b3.present": "true"} if nic else {}
    node["metadata"]["labels"] |= {NFD + key: value for key, value in found.items()}
    return node


def gpu_node(name="gpu0", **labels):
    return labelled(objects.node(name), **labels)


def plan(*made, route=KUBERNETES, releases=(), **variables):
    """The plan with which a playbook begins in check mode, where each role counts on the earlier ones."""
    platform = {KUBERNETES: "kubernetes", OPENSHIFT: "openshift", GKE: "gke"}[route]
    variables["gpudirect_platform"] = platform
    cluster = Cluster(Memory(*made, releases=releases))
    return planner.plan(cluster, *planner.read(variables, list(variables)), planner.Request(route, route, True))


def blockers(planned):
    return [each["id"] for each in planned["blockers"]]


def values(planned, role="gpu_operator"):
    return planned[role]["install"]["release"]["values"]
