"""Mirrors that want a password: it works, and only root can read it."""

import hashlib
import stat
from contextlib import nullcontext

import pytest
from ansible_collections.gpudirect.rdma.plugins.module_utils.base.changes import Changes
from ansible_collections.gpudirect.rdma.plugins.module_utils.base.errors import HostError, explain
from ansible_collections.gpudirect.rdma.plugins.module_utils.base.secrets import hidden
from ansible_collections.gpudirect.rdma.plugins.module_utils.builds import download

from tests.unit.apt.standins import Deb


def with_login(url, password="MARKER%2F%40x"):
    return url.replace("://", f"://bob:{password}@")


@pytest.fixture
def cuda(mirror, key):
    mirror.login = b"bob:MARKER/@x"
    options = mirror.publish("cuda", key, [Deb("driver")])
    return options | {"url": with_login(options["url"]), "key_urls": [with_login(options["key_urls"][0])]}


def readable_with_marker(host):
    return [path for path, (data, mode) in host.snapshot().items() if b"MARKER" in data and mode & stat.S_IROTH]


def test_apt_gets_the_password_from_a_private_file(host, cuda):
    groups = [{"id": "driver", "choices": [{"id": "it", "install": ["driver"]}]}]
    assert host.resolve(repositories=[cuda], groups=groups)["groups"]["driver"]["choice"] == "it"
    assert "MARKER" not in str(host.apt_pinned_repo(**cuda))
    assert host.transaction(install=["driver"])["installed"] == {"driver": "1"}
    assert readable_with_marker(host) == []
    assert not host.apt_pinned_repo(**cuda)["changed"]
    assert "MARKER" not in str(host.apt_pinned_repo(repositories=[], exclusive=True))
    assert not any(b"MARKER" in data for data, _mode in host.snapshot().values())


def test_a_keys_url_may_have_both_a_password_and_a_token(host, cuda):
    assert host.apt_pinned_repo(**cuda | {"key_urls": [f"{cuda['key_urls'][0]}?token=MARKER"]})["changed"]
    assert (readable_with_marker(host), host.updates_cleanly()) == ([], True)


@pytest.mark.parametrize("file", ["auth.conf", "auth.conf.d/site.conf"])
@pytest.mark.parametrize(
    ("machine", "fits"),
    [
        ("{url}", True),
        ("{url}/cuda", True),
        ("http://127.0.0.1", True),
        ("{url}/other", False),
        ("http://127.0.0.1:1", False),
        ("127.0.0.1", False),
    ],
)
def test_a_url_with_a_token_gets_the_hosts_login_where_apt_would_send_it(host, mirror, key, file, machine, fits):
    options, mirror.login = mirror.publish("cuda", key, [Deb("driver")]), b"bob:MARKER/@x"
    entry = f"machine {machine.format(url=mirror.url)}\nlogin bob\npassword MARKER/@x\n"
    host.write(f"etc/apt/{file}", f"machine other.test login eve password no\n{entry}").chmod(0o600)
    # apt itself fetches the one with no token.
    for query in ("?token=1", ""):
        with nullcontext() if fits else pytest.raises(HostError, match=r"no signing key.*401"):
            host.apt_pinned_repo(**options | {"key_urls": [options["key_urls"][0] + query]})
        host.apt_pinned_repo(repositories=[], exclusive=True)


def test_a_password_that_the_release_wrote_into_a_source_is_moved_out(host, cuda):
    host.write("etc/apt/sources.list.d/gpudirect-cuda.sources", f"Types: deb\nURIs: {cuda['url']}\nSuites: ./\n")
    assert "MARKER" not in str(hidden(host.apt_pinned_repo(**cuda)))
    assert (readable_with_marker(host), host.updates_cleanly()) == ([], True)


def test_a_copy_of_the_users_source_is_private_if_that_has_a_password(host):
    host.write("etc/apt/sources.list", "deb http://bob:MARKER@127.0.0.1/debian trixie main\n").chmod(0o600)
    assert host.apt_pinned_repo(name="non_free", components=["non-free"])["changed"]
    assert readable_with_marker(host) == []


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda url: url.replace("%2F", ""), "401"),
        (lambda url: url.replace("%2F", "%20"), "holds a space"),
        (lambda url: f"{url}?token=MARKER", "cannot have a query"),
    ],
)
def test_an_error_names_the_cause_and_not_the_password(host, cuda, change, message):
    with pytest.raises(HostError, match=message) as raised:
        host.apt_pinned_repo(**cuda | {"url": change(cuda["url"])})
    assert "MARKER" not in str(explain(raised.value))


@pytest.fixture
def fetch(host, mirror):
    mirror.login, mirror.files["/a.tar.gz"] = b"bob:MARKER/@x", b"source"

    def run(url=None, checksum=None):
        changes = Changes(check_mode=False)
        url = url or with_login(f"{mirror.url}/a.tar.gz?private_token=MARKER")
        file = {"url": url, "dest": host.root / "a", "checksum": checksum}
        if failure := download.ensure_all({"files": [file], "proxy": None}, None, changes).get("msg"):
            raise HostError(failure)
        return changes.changed

    return run


def test_a_download_logs_in_retries_and_is_kept(host, mirror, fetch):
    checksum = f"sha256:{hashlib.sha256(b'source').hexdigest()}"
    mirror.faults["/a.tar.gz"] = [401, 503, 401, b"damaged"]
    assert fetch(checksum=checksum)
    assert host.snapshot()["a"] == (b"source", stat.S_IFREG | 0o600)
    assert not fetch(checksum=checksum)


def test_a_download_that_fails_keeps_the_old_file_and_the_token(host, mirror, fetch):
    host.write("a", "old")
    for options, message in (({"checksum": "sha256:00"}, "should have"), ({"url": f"{mirror.url}/b?t=MARKER"}, "401")):
        with pytest.raises(HostError, match=message) as raised:
            fetch(**options)
        assert "MARKER" not in str(explain(raised.value))
    assert (host.root / "a").read_text() == "old"
