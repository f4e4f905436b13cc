"""A stand-in for everything in a cluster that is not the API server: it makes pods and writes statuses.

Like the originals, it calls a policy ready on a cluster without GPUs, and a DaemonSet rolled out without pods.
"""

import hashlib
import json

from tests.cluster.standins import objects, olm, operators, perftest

_MADE = "stand-in/made-from"


def reconcile(api, drivers):
    """One pass. A change may take a few to reach the pods. `drivers` keeps the pods that only a restart changes."""
    nodes = api.list("Node")
    olm.reconcile(api)
    pods = [*_daemon_sets(api, nodes), *_deployments(api, nodes)]
    running = {(made["metadata"]["name"].rsplit("-", 1)[0]): made["metadata"]["namespace"] for made in pods}
    resources = {node["metadata"]["name"]: {} for node in nodes}
    if namespace := running.get("network-operator"):
        pods += operators.network(api, namespace, nodes, resources, drivers)
    if namespace := running.get("gpu-operator"):
        with_mofed = {made["spec"]["nodeName"] for made in pods if operators.is_ready_mofed(made)}
        pods += operators.gpu(api, namespace, nodes, resources, with_mofed, drivers)
    for node in nodes:
        offered = node["status"].get("allocatable", {}) | resources[node["metadata"]["name"]]
        if offered:
            api.set_status(node, {"allocatable": offered, "capacity": offered})
    existing = api.list("Pod")
    _sync(api, existing, [*pods, *_jobs(api, nodes)], drivers)
    perftest.reconcile(api, existing, nodes)


def _jobs(api, nodes):
    """A chart's hook ends at once, unless its registry is one that does not exist."""
    for job in api.list("Job"):
        name, container = job["metadata"]["name"], job["spec"]["template"]["spec"]["containers"][0]
        if ".invalid/" in container["image"]:
            place = job["metadata"]["namespace"], nodes[0]["metadata"]["name"]
            yield objects.pod(
                f"{name}-0", *place, {"job-name": name}, {container["name"]: container["image"]}, "pulling"
            )
        elif "deletionTimestamp" not in job["metadata"]:
            conditions = [{"type": each, "status": "True"} for each in ("SuccessCriteriaMet", "Complete")]
            now = job["metadata"]["creationTimestamp"]
            api.set_status(job, {"startTime": now, "completionTime": now, "succeeded": 1, "conditions": conditions})


def _deployments(api, nodes):
    for deployment in api.list("Deployment"):
        metadata = deployment["metadata"]
        counts = dict.fromkeys(("replicas", "updatedReplicas", "readyReplicas", "availableReplicas"), 1)
        api.set_status(deployment, {"observedGeneration": metadata.get("generation", 1), **counts})
        yield _pod_of(deployment, f"{metadata['name']}-0", nodes[0])


def _daemon_sets(api, nodes):
    for daemon_set in api.list("DaemonSet"):
        metadata, spec = daemon_set["metadata"], daemon_set["spec"]["template"]["spec"]
        chosen = [node for node in nodes if _fits(spec, node)]
        pods = [_pod_of(daemon_set, f"{metadata['name']}-{node['metadata']['name']}", node) for node in chosen]
        if spec["containers"][0].get("command") == ["nfd-worker"]:
            operators.discover_features(api, chosen)
        counts = dict.fromkeys(
            ("desiredNumberScheduled", "currentNumberScheduled", "updatedNumberScheduled"), len(pods)
        )
        ready = sum(made["status"]["phase"] == "Running" for made in pods)
        api.set_status(
            daemon_set, {"observedGeneration": metadata.get("generation", 1), "numberReady": ready, **counts}
        )
        yield from pods


def _fits(spec, node):
    tolerated = objects.tolerates(spec.get("tolerations"), node)
    return tolerated and objects.admits(spec.get("affinity", {}).get("nodeAffinity"), node)


def _pod_of(owner, name, node):
    template = owner["spec"]["template"]
    containers, init = (
        {container["name"]: container["image"] for container in template["spec"].get(key, [])}
        for key in ("containers", "initContainers")
    )
    state = "pulling" if init and "image_pull" in objects.hardware(node)["traits"] else "ready"
    namespace, labels = owner["metadata"]["namespace"], template["metadata"]["labels"]
    return objects.pod(name, namespace, node["metadata"]["name"], labels, containers, state, init)


def _sync(api, existing, wanted, drivers):
    """A pod that should differ in any way is replaced."""
    for name in drivers.keys() - {made["metadata"]["name"] for made in wanted}:
        del drivers[name]
    by_digest = {hashlib.sha256(json.dumps(made).encode()).hexdigest(): made for made in wanted}
    for found in existing:
        digest = found["metadata"].get("annotations", {}).get(_MADE)
        if digest in by_digest:
            made = by_digest.pop(digest)
            if "deletionTimestamp" in found["metadata"]:
                api.delete(found)
                drivers.pop(found["metadata"]["name"], None)
            elif not found["status"].get("containerStatuses"):
                api.set_status(found, made["status"])
        elif digest or "deletionTimestamp" in found["metadata"]:
            api.delete(found)
    for digest, made in by_digest.items():
        annotations = {**made["metadata"]["annotations"], _MADE: digest}
        add(api, {**made, "metadata": {**made["metadata"], "annotations": annotations}})


def add(api, made):
    """Create an object together with its status."""
    stored = api.apply({key: value for key, value in made.items() if key != "status"})
    if "status" in made:
        api.set_status(stored, made["status"])
