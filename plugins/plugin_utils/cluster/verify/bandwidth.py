"""Judges `ib_write_bw` between pods by what it printed for each rail. An exit code of 0 is not enough."""

from __future__ import annotations

import re
from dataclasses import replace

from ....module_utils.checks import Check, failed, passed
from ....module_utils.diagnosis.engine import fix_for
from ....module_utils.outcome import CLUSTER_PROOF
from ....module_utils.parsers import perftest
from ..api.jobs import OUR_TEST
from ..api.objects import Object, dig, is_ready, labels_of, name_of
from ..api.survey import Cluster
from ..components.bandwidth import CONTAINER
from . import pods
from .causes import fault
from .verdict import CLUSTER, Verdict

CHECK = CLUSTER_PROOF

# A transfer is the names of its server's pod and its client's, under the name of the client's node.
Transfers = dict[str, list[str]]


def cleared(cluster: Cluster, namespace: str) -> Verdict:
    left = [name_of(pod) for pod in cluster.all("Pod", namespace) if OUR_TEST in labels_of(pod)]
    return Verdict({CLUSTER: [fault(CHECK, "not_gone", f"The pod {left[0]} is still there.")]} if left else {})


def listening(cluster: Cluster, namespace: str, transfers: Transfers) -> Verdict:
    verdict, waiting = Verdict(), False
    for node, (name, _client) in transfers.items():
        server = cluster.get("Pod", name, namespace)
        if server and is_ready(server) and (address := dig(server, "status.podIP")):
            verdict.add(node, passed(CHECK, "The server runs.", evidence=address))
        else:
            verdict.add(node, _unsuccessful(cluster, name, server))
            waiting |= not _ended(server)
    return replace(verdict, final=not waiting)


def judge(cluster: Cluster, namespace: str, transfers: Transfers, min_gbps: int | None) -> Verdict:
    verdict, waiting = Verdict(), False
    for node, names in transfers.items():
        server, client = (cluster.get("Pod", name, namespace) for name in names)
        if client and dig(client, "status.phase") == "Succeeded":
            verdict.add(node, _measured(cluster, client, server, min_gbps))
        elif dig(server, "status.phase") == "Failed":
            verdict.add(node, _unsuccessful(cluster, names[0], server))
        else:
            verdict.add(node, _unsuccessful(cluster, names[1], client))
            waiting |= not _ended(client)
    return replace(verdict, final=not waiting)


def _ended(pod: Object | None) -> bool:
    return pod is None or dig(pod, "status.phase") in ("Failed", "Succeeded")


def _unsuccessful(cluster: Cluster, name: str, pod: Object | None) -> Check:
    if pod is None:
        return fault(CHECK, "bandwidth_failed", f"The pod {name} is gone.")
    if is_ready(pod):
        return fault(CHECK, "bandwidth_unfinished", f"The pod {name} is still running.")
    check = pods.explain(cluster, CHECK, pod)
    if _ended(pod) and check.cause in ("pod_crashing", "pod_not_ready"):
        return fault(CHECK, "bandwidth_failed", check.summary, check.evidence)
    return check


def _by_rail(cluster: Cluster, pod: Object | None) -> dict[str, str]:
    """The script puts its rail's name before each line."""
    found: dict[str, str] = {}
    log = cluster.log_of_ended(pod, CONTAINER) if pod else ""
    for rail, line in re.findall(r"^([\w.:-]+)\| ?(.*\n?)", log, re.MULTILINE):
        found[rail] = found.get(rail, "") + line
    return found


def _measured(cluster: Cluster, client: Object, server: Object | None, min_gbps: int | None) -> Check:
    logs = _by_rail(cluster, client)
    rails = logs.pop("rails", "").split()
    if not rails:
        return fault(CHECK, "bandwidth_failed", f"The pod {name_of(client)} found no RDMA port that it can use.")
    checks = {rail: _rail(logs.get(rail, ""), min_gbps) for rail in rails}
    evidence = "\n".join(f"{rail}: {check.summary}" for rail, check in checks.items())
    bad = [rail for rail, check in checks.items() if check.status == "fail"]
    if not bad:
        slowest = min(perftest.parse(logs[rail])["gbps"] for rail in rails)
        return passed(CHECK, f"{len(rails)} rail(s), the slowest at {slowest:.1f} Gb/s", evidence=evidence)
    check = checks[bad[0]]
    if check.cause == "bandwidth_failed":
        # When the server gives up, the client says only that it lost its peer.
        theirs = _by_rail(cluster, server).get(bad[0], "")
        check = pods.diagnosed(CHECK, check.summary, theirs) or check
    summary = f"{', '.join(bad)} of {len(rails)} rail(s) failed. {bad[0]}: {check.summary}"
    return replace(check, summary=summary, evidence=f"{evidence}\n{check.evidence}")


def _rail(log: str, min_gbps: int | None) -> Check:
    result, evidence = perftest.parse(log), pods.last_lines(log)
    if problem := re.match(r"unusable: (.*)", log):
        return fault(CHECK, "rail_not_in_pod", f"{problem[1]}.")
    if not result["ok"]:
        summary = "ib_write_bw ended without a whole result."
        return pods.diagnosed(CHECK, summary, log) or fault(CHECK, "bandwidth_failed", summary, evidence)
    if not result["gpu_memory"]:
        cause = "perftest_without_cuda"
        return failed(CHECK, "ib_write_bw did not use GPU memory.", cause=cause, fix=fix_for(cause), evidence=evidence)
    summary = f"{result['gbps']:.1f} Gb/s, {log.partition(chr(10))[0]}"
    if min_gbps and result["gbps"] < min_gbps:
        return fault(CHECK, "gpudirect_slow", f"{summary}, which is below {min_gbps}.", evidence)
    return passed(CHECK, f"{summary}.")
