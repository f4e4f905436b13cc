import json
import time

import pytest
from ansible_collections.gpudirect.rdma.plugins.module_utils.capture import redact
from ansible_collections.gpudirect.rdma.plugins.module_utils.secrets import hidden
from ansible_collections.gpudirect.rdma.plugins.plugin_utils.host_step import revealed
from ansible_collections.gpudirect.rdma.plugins.plugin_utils.plan.planner import variable_names
from ansible_collections.gpudirect.rdma.plugins.plugin_utils.plan.summary import summarise

from tests.unit.plan.planning import blockers, plan_of
from tests.unit.trees import H100, HostTree


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("https://bob:SECRET@host/a", "https://***@host/a"),
        ("https://SECRET@host:8443/a", "https://***@host:8443/a"),
        ("http://bob:SE/CR ET@x@host:3128", "http://***@host:3128"),
        ("http://bob:12/SECRET@host/", "http://***@host/"),
        ("bob:SECRET@proxy:3128", "***@proxy:3128"),
        ("https://host/a.tar.gz?private_token=SECRET&sig=SECRET", "https://host/a.tar.gz?private_token=***&sig=***"),
        ("Get 'https://host/a?SECRET' failed.", "Get 'https://host/a?***' failed."),
        ("a http://u:SECRET@one/ b http://v:SECRET@two/", "a http://***@one/ b http://***@two/"),
        ("KBUILD_SIGN_PIN=4711 make", "KBUILD_SIGN_PIN=*** make"),
        ('--password="SE CRET" -v', "--password=*** -v"),
        (
            {"env": [{"value": "http://u:SECRET@p"}], "password": "SECRET"},
            {"env": [{"value": "http://***@p"}], "password": "***"},
        ),
    ],
)
def test_a_secret_goes_and_the_place_stays(text, shown):
    assert hidden(text) == hidden(shown) == shown


@pytest.mark.parametrize(
    "text",
    [
        "http://mirror.lab:8080/a@b/c",
        "https://host/get?file=NVIDIA-Linux-x86_64-580.95.05-grid.run",
        "https://host/a and mail to admin@example.org",
        "nvcr.io/nvidia/driver:580@sha256:abc",
        "Pin: version 580.* spin=1 iommu=pt",
        "10.0.0.1@o2ib:/scratch",
        "Did you mean http://host/a?",
        {"key": "/var/lib/dkms/mok.key", "token": None, "passwd": "1:4.13"},
    ],
)
def test_what_is_no_secret_stays(text):
    assert hidden(text) == text


def test_a_large_text_takes_no_time():
    started = time.process_time()
    for piece in ("a=", "http://a", "://a:b", "x@", "token=", "://a?"):
        hidden(piece * 20_000 + "@?=")
    assert time.process_time() - started < 5


@pytest.mark.parametrize(
    "value",
    [
        "https://bob:MARKER@host/NVIDIA-580.95.05-grid.run",
        "https://host/a.bfb?private_token=MARKER",
        "https://bob:a/ MARKER@host/",
        "bob:MARKER@host",
    ],
)
def test_no_variable_brings_a_secret_into_the_plan(tmp_path, value):
    surveys = [HostTree(tmp_path / gpu).gpu(gpu).nic("a2d6").survey() for gpu in (H100, "2236:14bf")]
    for survey in surveys:
        for name in variable_names():
            plan = plan_of(survey, **{"perftest_enabled": True, name: value})
            assert "MARKER" not in json.dumps([plan, summarise(plan)]), name


def test_a_module_gets_each_url_as_the_user_gave_it(tmp_path):
    variables = {
        "gpudirect_mirror": " https://bob:ONE@host/vendors/ ",
        "doca_ofed_repo_url": "https://eve:TWO@host/vendors/doca",
        "doca_ofed_repo_key_urls": "https://host/a?t=THREE, https://host/b?t=FOUR",
        "gpudirect_proxy": "http://bob:FIVE@host",
    }
    plan = revealed(plan_of(HostTree(tmp_path).gpu().nic(), **variables), list(variables.values()))
    assert plan["proxy"] == "http://bob:FIVE@host"
    assert plan["fetches"][:3] == [
        "https://eve:TWO@host/vendors/doca/",
        "https://host/a?t=THREE",
        "https://host/b?t=FOUR",
    ]
    assert all(url.startswith("https://bob:ONE@host/vendors/") for url in plan["fetches"][3:])


@pytest.mark.parametrize("name", ["gpudirect_mirror", "cuda_repo_url", "doca_ofed_repo_url"])
def test_a_url_that_paths_are_added_to_cannot_have_a_query(tmp_path, name):
    assert blockers(plan_of(HostTree(tmp_path).gpu().nic(), **{name: "https://host/?token=x"})) == ["bad_value"]


@pytest.mark.parametrize("path", ["/var/lib/dkms/nvidia/1/build/make.log", "/var/log/nvidia-installer.log"])
def test_a_captured_log_keeps_the_line_and_not_its_secret(path):
    log = b"curl https://bob:MARKER@host/a\nKBUILD_SIGN_PIN=4711 make\n"
    assert redact.content(path, log) == b"curl https://***@host/a\nKBUILD_SIGN_PIN=*** make\n"
