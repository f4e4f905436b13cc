"""Stand-ins for the scheduler and the kubelet of the bandwidth test's pods, and for what their script prints."""

import json

from tests.cluster.standins import objects

RESULT = """\
 Dual-port       : OFF		Device         : mlx5_0
allocated GPU buffer address at 00007f0000000000 pointer=0x7f0000000000
 #bytes     #iterations    BW peak[Gb/sec]    BW average[Gb/sec]   MsgRate[Mpps]
 1048576    140000           0.00               196.00             0.023365
---------------------------------------------------------------------------------------
"""
_NO_MR = "allocated GPU buffer address at 00007f0000000000\nCouldn't allocate MR"
_LOST = "ethernet_read_keys: Couldn't read remote address"


def is_test(pod):
    return pod["spec"]["containers"][0]["name"] == "perftest"


def node_of(pod):
    terms = pod["spec"]["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]
    return terms["nodeSelectorTerms"][0]["matchFields"][0]["values"][0]


def run(pod, pods, nodes):
    """Return the pod's status and output, or None while the node has no room for it."""
    container, name = pod["spec"]["containers"][0], node_of(pod)
    by_name = {node["metadata"]["name"]: node for node in nodes}
    others = [each for each in pods if each["spec"].get("nodeName") == name and each["status"]["phase"] == "Running"]
    busy = any(
        "nvidia.com/gpu" in each["spec"]["containers"][0].get("resources", {}).get("limits", {}) for each in others
    )
    if busy or not container["resources"]["limits"].keys() <= by_name[name]["status"]["allocatable"].keys():
        return None
    env = {entry["name"]: entry.get("value", "") for entry in container["env"]}
    rails = [rail.partition("=")[0] for rail in env["RAILS"].split()] or ["mlx5_0"]
    address = container["command"][4:]
    server = next((each for each in pods if [each.get("status", {}).get("podIP")] == address), None)
    ends = [objects.hardware(by_name[each])["traits"] for each in (name, *([node_of(server)] if server else []))]
    lines = []
    for rail in rails:
        text = RESULT if server else "Couldn't connect to the server" if address else "Waiting for client to connect..."
        if "no_peer_memory" in ends[0]:
            text = _NO_MR
        elif server and any("no_peer_memory" in traits or f"dead_{rail}" in traits for traits in ends):
            text = _LOST
        lines += [f"{rail}| {line}\n" for line in ("mlx5_0 with GID 3 and GPU 0", *text.splitlines())]
    output = "".join(lines) + f"rails| {' '.join(rails)}\n" * bool(address)
    status = objects.pod("", "", name, {}, {"perftest": container["image"]}, "completed" if address else "ready")[
        "status"
    ]
    return {**status, "podIP": f"192.0.2.{list(by_name).index(name) + 1}"}, output


def reconcile(api, pods, nodes):
    for pod in filter(is_test, pods):
        if not pod.get("status", {}).get("containerStatuses") and (ran := run(pod, pods, nodes)):
            api.patch(pod, {"metadata": {"annotations": {objects.OUTPUT: json.dumps({"perftest": ran[1]})}}})
            api.bind(pod, node_of(pod))
            api.set_status(pod, ran[0])
