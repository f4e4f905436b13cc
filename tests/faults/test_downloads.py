"""Mirrors that fail, and a proxy."""

import socket
import threading
from collections import Counter
from contextlib import contextmanager
from functools import partial
from http.server import ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

from tests.faults.looking import PENDING, apt_works, read, state
from tests.lab import archive
from tests.lab.host import SERVED


class StandInMirror(archive.QuietHandler):
    """The lab's mirror, with the fault that its server names."""

    def send_head(self):
        fault, self.server.seen[self.path] = self.server.fault, self.server.seen[self.path] + 1
        if fault == "down" or (fault == "once" and self.server.seen[self.path] == 1):
            return self.send_error(503)
        if fault.startswith(".") and self.path.endswith(fault):
            self.path = "/variables.json"
        return super().send_head()


class StandInProxy(archive.QuietHandler):
    """Answers for any host with the lab's mirror, and takes only requests that are meant for a proxy."""

    def send_head(self):
        url = urlsplit(self.path)
        if not url.hostname:
            return self.send_error(400)
        self.server.seen[url.hostname, Path(url.path).suffix] += 1
        self.path = url.path
        return super().send_head()


@contextmanager
def serving(handler):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(handler, directory=str(SERVED))) as server:
        server.fault, server.seen = "", Counter()
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def test_a_mirror_that_is_down_then_corrupt_then_flaky(create, site):
    host = create()
    before = state(host)
    with serving(StandInMirror) as mirror:
        variables = {"gpudirect_mirror": f"http://mirror.lab:{mirror.server_port}", "gpudirect_reboot": "never"}

        mirror.fault = "down"
        run = site(host, **variables)
        assert run.report["status"] == "failed"
        assert variables["gpudirect_mirror"] in run.report["reason"]
        assert state(host) == before

        mirror.fault = ".tar.gz"
        run = site(host, **variables)
        assert (run.report["status"], "checksum" in run.report["reason"]) == ("failed", True)
        assert read(host, "find /usr/local -name '*gdr*'") == ""

        mirror.fault = ".deb"
        assert site(host, **variables).report["status"] == "failed"
        assert apt_works(host)

        # That run fetched the archives whole, and the next must meet the flaky mirror for those too.
        host.run("find /var/cache/gpudirect -type f -delete")
        mirror.fault, mirror.seen = "once", Counter()
        assert site(host, **variables).outcome == PENDING
        assert {count for path, count in mirror.seen.items() if path.endswith(".tar.gz")} == {2}


def test_everything_is_fetched_through_the_proxy(create, site):
    host = create()
    with serving(StandInProxy) as proxy, socket.socket() as closed:
        # Bound and not listening, so a request that goes around the proxy is refused.
        closed.bind(("127.0.0.1", 0))
        mirror = f"http://localhost:{closed.getsockname()[1]}"
        variables = {"gpudirect_mirror": mirror, "gpudirect_reboot": "never"}
        assert set(site(host, **variables).outcome[1].values()) == {"apt_repo_unreachable"}

        run = site(host, gpudirect_proxy=f"http://mirror.lab:{proxy.server_port}", **variables)

    assert run.outcome == PENDING
    assert {".pub", ".gpg", ".deb", ".gz"} <= {suffix for name, suffix in proxy.seen if name == "localhost"}
