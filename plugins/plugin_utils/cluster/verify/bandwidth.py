"""Judges `ib_write_bw` between two pods by what it printed. An exit code of 0 is not enough."""

from __future__ import annotations

from ....module_utils.checks import Check, failed, passed
from ....module_utils.diagnosis.engine import fix_for
from ....module_utils.parsers import perftest
from ..api.objects import Object, dig, is_ready
from ..api.survey import Cluster
from ..components.bandwidth import CLIENT, CONTAINER, SERVER
from . import pods
from .causes import fault
from .verdict import Verdict

CHECK = "bandwidth"


def listening(cluster: Cluster, namespace: str, nodes: list[str]) -> Verdict:
    server = cluster.get("Pod", SERVER, namespace)
    if server and is_ready(server) and dig(server, "status.podIP"):
        return Verdict()
    return Verdict({nodes[0]: [_unsuccessful(cluster, SERVER, server)]}, final=_ended(server))


def judge(cluster: Cluster, namespace: str, nodes: list[str], min_gbps: int | None) -> Verdict:
    """With only two ends, a fault cannot be pinned on one of them."""
    server, client = (cluster.get("Pod", name, namespace) for name in (SERVER, CLIENT))
    if dig(server, "status.phase") == "Failed" and dig(client, "status.phase") != "Failed":
        check = _unsuccessful(cluster, SERVER, server)
    elif client and dig(client, "status.phase") == "Succeeded":
        check = _measured(pods.read_log(cluster, client, CONTAINER), nodes, min_gbps)
    else:
        check = _unsuccessful(cluster, CLIENT, client)
        # When the server gives up, the client says only that it lost its peer.
        if check.cause == "bandwidth_failed" and dig(server, "status.phase") == "Failed":
            check = _unsuccessful(cluster, SERVER, server)
    return Verdict({node: [check] for node in nodes}, final=_ended(client) or dig(server, "status.phase") == "Failed")


def _ended(pod: Object | None) -> bool:
    return pod is None or dig(pod, "status.phase") in ("Failed", "Succeeded")


def _unsuccessful(cluster: Cluster, name: str, pod: Object | None) -> Check:
    if pod is None:
        return fault(CHECK, "bandwidth_failed", f"The pod {name} is gone.")
    if is_ready(pod):
        log = pods.last_lines(pods.read_log(cluster, pod, CONTAINER))
        return fault(CHECK, "bandwidth_unfinished", f"The pod {name} is still running.", log)
    check = pods.explain(cluster, CHECK, pod)
    if _ended(pod) and check.cause in ("pod_crashing", "pod_not_ready"):
        return fault(CHECK, "bandwidth_failed", check.summary, check.evidence)
    return check


def _measured(log: str, nodes: list[str], min_gbps: int | None) -> Check:
    result, evidence = perftest.parse(log), pods.last_lines(log)
    if not result["ok"]:
        summary = f"The pod {CLIENT} ended without a whole result."
        return pods.diagnosed(CHECK, summary, log) or fault(CHECK, "bandwidth_failed", summary, evidence)
    if not result["gpu_memory"]:
        cause = "perftest_without_cuda"
        return failed(
            CHECK, f"The pod {CLIENT} did not use GPU memory.", cause=cause, fix=fix_for(cause), evidence=evidence
        )
    summary = f"{result['gbps']:.1f} Gb/s from GPU memory on {nodes[1]} to GPU memory on {nodes[0]}"
    if min_gbps and result["gbps"] < min_gbps:
        return fault(CHECK, "gpudirect_slow", f"{summary}, which is below {min_gbps}.", evidence)
    return passed(CHECK, f"{summary}.", evidence=evidence)
