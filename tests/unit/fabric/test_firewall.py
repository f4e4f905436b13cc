import os

import pytest
from ansible_collections.gpudirect.rdma.plugins.module_utils.errors import HostError
from ansible_collections.gpudirect.rdma.plugins.module_utils.fabric.firewall import Opening

from tests.unit.standins import runner, write_program

# A stand-in that keeps each zone's rules in a file. Like the original, it adds a rule that is there without failing.
FIREWALL_CMD = r"""
cd "$(dirname "$0")"; zone=${1#--zone=}
case "$1 $2" in
--get-active-zones*) printf 'internal\n  interfaces: eth1\npublic (default)\n  interfaces: eth0\n' ;;
--get-default-zone*) echo public ;;
*--list-rich-rules) cat "$zone" ;;
*--add-rich-rule=*) [ "$3" = --timeout=60 ] && [ ! -e "refuse-$zone" ] || exit 1
    grep -qxF -- "${2#*=}" "$zone" || echo "${2#*=}" >>"$zone" ;;
*--remove-rich-rule=*) grep -vxF -- "${2#*=}" "$zone" >left; mv left "$zone" ;;
*) exit 2 ;;
esac
"""
NETWORKS = ["10.0.0.0/24", "10.1.0.0/24"]
FIRST, SECOND = (
    f'rule family="ipv4" source address="{each}" port port="7-9" protocol="tcp" accept' for each in NETWORKS
)


@pytest.fixture
def opening(tmp_path, monkeypatch):
    write_program(tmp_path, "firewall-cmd", FIREWALL_CMD)
    write_program(tmp_path, "systemctl", "true")
    (tmp_path / "internal").write_text("")
    (tmp_path / "public").write_text(f"{FIRST}\n")
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    return Opening(runner(), "test", tmp_path)


def rules(folder):
    return [(folder / zone).read_text().splitlines() for zone in ("internal", "public")]


@pytest.mark.parametrize("runs", [1, 2])
def test_each_zone_is_opened_to_each_network_and_only_the_users_rule_stays(tmp_path, opening, runs):
    for _interrupted in range(runs):
        opening.allow("7-9", NETWORKS, 60)
    assert rules(tmp_path) == [[FIRST, SECOND], [FIRST, SECOND]]
    opening.close()
    assert rules(tmp_path) == [[], [FIRST]]


def test_what_was_opened_before_a_failure_is_closed(tmp_path, opening):
    (tmp_path / "refuse-public").touch()
    with pytest.raises(HostError, match="--zone=public"):
        opening.allow("7-9", NETWORKS, 60)
    opening.close()
    assert rules(tmp_path) == [[], [FIRST]]


def test_a_stopped_firewall_is_left_alone(tmp_path, opening):
    write_program(tmp_path, "systemctl", "exit 3")
    opening.allow("7-9", NETWORKS, 60)
    assert rules(tmp_path) == [[], [FIRST]]
