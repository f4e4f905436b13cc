"""The installed collection sets up a lab host, with Ansible's own defaults."""

import json

import pytest

from tests.lab.host import created, inventory
from tests.packaging.environments import NEWEST, OLDEST, programs
from tests.packaging.user import User

# They share their virtual environments.
pytestmark = pytest.mark.xdist_group("packaging")


@pytest.mark.parametrize(("ansible", "route"), [(OLDEST, "tarball"), (NEWEST, "git")], ids=["oldest", "newest"])
def test_site_checks_and_then_verifies_a_host(ansible, route, tarball, repository, tmp_path_factory):
    # ssh keeps a socket under it, whose path may have 107 bytes at most. Under xdist, `tmp_path` is too long.
    home = tmp_path_factory.mktemp(route)
    user = User(programs(*ansible), home, route, tarball if route == "tarball" else f"git+file://{repository}")
    with created(route) as host:
        (home / "hosts.json").write_text(json.dumps(inventory([host])))
        command = (
            "ansible-playbook",
            "gpudirect.rdma.site",
            "-i",
            "hosts.json",
            "-e",
            "cuda_version=12.8 nccl_enabled=false",
        )
        user.run(*command, "--check", "--diff")
        user.run(*command)
    assert json.loads((home / "reports/report.json").read_text())["hosts"][route]["status"] == "verified"
