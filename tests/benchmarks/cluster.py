"""One look at a large cluster, on the real API server."""

import time
from concurrent.futures import ThreadPoolExecutor

from ansible_collections.gpudirect.rdma.plugins.plugin_utils.cluster.api.connection import Connection, LiveReader
from ansible_collections.gpudirect.rdma.plugins.plugin_utils.cluster.verify import results, waiting

from tests.benchmarks.figure import Figure
from tests.cluster import apiserver, published, settled
from tests.cluster.standins import controller


class Counting(LiveReader):
    requests = 0

    def _request(self, *arguments, **options):
        self.requests += 1
        return super()._request(*arguments, **options)

    def run(self, *_arguments):
        """There is no kubelet to answer."""
        self.requests += 1
        return "Open Kernel Module"


def grow(api, numbers):
    def add(number):
        own = apiserver.Api(api.kubeconfig)
        for made in settled.node(f"gpu{number}").values():
            controller.add(own, made)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add, numbers))


def look(api, size):
    """Return the seconds and the requests of one pass of both judges."""
    reader, started = Counting(Connection(str(api.kubeconfig), "stand-in", "helm")), time.monotonic()
    for name, goal in settled.GOALS.items():
        verdict = waiting.wait(reader, goal, 0, print)
        assert (verdict.met, len(results.record(verdict, name))) == (True, size), waiting.describe(verdict)
    return time.monotonic() - started, reader.requests


def measure(folder):
    with apiserver.running(folder) as api:
        for chart, version in zip(("gpu-operator", "network-operator"), published.CURRENT, strict=True):
            api.install(published.crds(f"{chart}-{version}"))
            api.apply({"kind": "Namespace", "metadata": {"name": chart}})
        for policy in settled.policies():
            controller.add(api, policy)
        grow(api, range(10))
        _seconds, few = look(api, 10)
        grow(api, range(10, 1000))
        seconds, many = look(api, 1000)
    yield Figure("Verifying 1,000 nodes: API requests, against those for 10", many, few)
    yield Figure("Verifying 1,000 nodes: seconds for one pass", seconds, 30)
