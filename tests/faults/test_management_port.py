"""SSH runs over one GPU's ConnectX, through a stacked interface, while each real manager sets up the other's."""

import json
import re

import pytest

from tests.faults import wires
from tests.faults.looking import read, write
from tests.lab.standins.repository import text

MANAGEMENT, RAIL = "enp4s0", "enp8s0"
ASKED = {
    "nic_firmware_settings": {"ATS_ENABLED": True},
    "roce_qos_enabled": True,
    "rails_subnet": "10.100.{rail}.0/16",
    "rails_host_number": 7,
    "rails_gateways": "10.100.255.254",
    "rails_routes": "10.200.0.0/16",
}
NETWORKD = {
    "02-card.network": f"[Match]\nName={MANAGEMENT}\n[Network]\nMACVLAN=login0\nLinkLocalAddressing=no",
    "02-login.netdev": "[NetDev]\nName=login0\nKind=macvlan",
}
LOGIN = "[Match]\nName=login0\n[Network]\nAddress=10.0.2.15/24\nGateway=10.0.2.2"
TAKE_OVER = {
    "networkd": "true",
    "netplan": """
        login='{addresses: [10.0.2.15/24], routes: [{to: default, via: 10.0.2.2}]}'
        echo "network: {version: 2, ethernets: {login0: $login}}" >/etc/netplan/50-cloud-init.yaml
        rm /etc/systemd/network/02-login.network""",
    "NetworkManager": f"""
        printf '[main]\\nno-auto-default=*\\n' >/etc/NetworkManager/conf.d/lab-dhcp.conf
        printf '[keyfile]\\nunmanaged-devices=*,except:interface-name:{RAIL}\\n' >/etc/NetworkManager/conf.d/lab.conf
        systemctl enable NetworkManager""",
}
PACKAGES = {"networkd": "", "netplan": "netplan.io", "NetworkManager": "network-manager"}
MANAGEMENT_STATE = f"""
    cat /sys/class/net/{MANAGEMENT}/carrier_changes /sys/class/net/{MANAGEMENT}/mtu; dcb pfc show dev {MANAGEMENT}
    ethtool -a {MANAGEMENT}; ip -o -4 address show dev login0; ip route show default"""


def machine(create, manager):
    host = create("--profile=two-rails", "--distribution=debian12", "--repositories=real")
    host.run(f"apt-get update -qq && apt-get install -qq --no-install-recommends ethtool {PACKAGES[manager]}")
    wires.wire(host, wires.MANAGEMENT)
    for name, content in (NETWORKD | {"02-login.network": LOGIN}).items():
        write(host, f"/etc/systemd/network/{name}", content)
    for name in ("mstconfig", "mstflint"):
        write(host, f"/usr/local/bin/{name}", text("userspace/mft.py"))
    host.run(f"chmod 755 /usr/local/bin/mst*; {TAKE_OVER[manager]}")
    host.control("boot", "--as", "vm")
    return host


def is_set_up(host):
    """It waits, since nothing holds up a boot for a rail."""
    script = f"""
        ip route get 10.100.9.9 from 10.100.1.7 | grep -q 'dev {RAIL} table 1101'
        ip route get 192.0.2.200 from 10.100.1.7 | grep -q 'via 10.100.255.254 dev {RAIL} table 1101'
        ip route get 10.200.0.1 | grep -q 'via 10.100.255.254 dev {RAIL}'
        grep -qx 9000 /sys/class/net/{RAIL}/mtu
        grep -qx 1 /proc/sys/net/ipv4/conf/{RAIL}/arp_ignore
        dcb pfc show dev {RAIL} | grep -q '2:off 3:on 4:off'
        dcb -N app show dev {RAIL} | grep -q ' 26:3 '
        grep -qx 6 /sys/kernel/debug/mlx5/0000:08:00.0/cc_params/np_cnp_prio
        cd /sys/kernel/config/rdma_cm; device=$(ls /sys/bus/pci/devices/0000:08:00.0/infiniband); mkdir $device
        tos=$(cat $device/ports/1/default_roce_tos); rmdir $device; [ $tos = 106 ]"""
    write(host, "/run/is-set-up", script)
    done = host.run(
        "for try in $(seq 20); do sh -e /run/is-set-up && exit; sleep 2; done; sh -ex /run/is-set-up", check=False
    )
    print(done.stderr[-1500:])
    return done.returncode == 0


@pytest.mark.parametrize("manager", TAKE_OVER)
def test_the_management_port_survives_every_role(create, site, manager):
    host = machine(create, manager)
    host.run("systemd-run sh -c 'exec ip -4 monitor address route >/run/changes'; sleep 2")
    before = read(host, MANAGEMENT_STATE)

    def roles(*options):
        run = site(host, "--tags=nic_firmware,roce_qos,rails", *options, **ASKED)
        assert run.returncode == 0
        return run

    if manager == "networkd":
        shown = roles("--check", "--diff").output
        assert all(line in shown for line in ("+Address=10.100.1.7/16", "ATS_ENABLED False -> true", "+NCCL_IB_TC=106"))
        assert not read(host, "find /etc /var/lib -name '*gpudirect*' -o -name stand-in-nic")
    output = roles().output
    assert len(re.findall(r"leaves\s+rail\s+0\s+\(enp4s0\)\s+alone", output)) >= 3
    assert is_set_up(host)
    assert read(host, MANAGEMENT_STATE) == before
    # netplan writes every file anew at a daemon-reload, and networkd takes up each that is newer.
    assert manager == "netplan" or "login0" not in read(host, "cat /run/changes")
    assert read(host, "ls /var/lib/stand-in-nic") == "0000:08:00.json"

    host.run(f"ip link set {RAIL} down; sleep 2; ip link set {RAIL} up")
    assert is_set_up(host), "after a flap"
    host.run(
        "cd /sys/bus/pci/drivers/mlx5_core; rdma link delete $(ls 0000:08:00.0/infiniband); "
        "echo 0000:08:00.0 >unbind; echo 0000:08:00.0 >bind"
    )
    assert is_set_up(host), "after the driver took the card anew"
    host.control("boot", "--as", "vm")
    assert is_set_up(host), "after a boot"
    assert roles().changed == 0

    if manager == "networkd":
        host.run(
            f"dcb pfc set dev {RAIL} prio-pfc all:off; ip rule delete from 10.100.1.7; ip link set {RAIL} mtu 1500"
        )
        run = site(host, playbook="playbooks/verify.yml", verify_expect="plan", **ASKED)
        assert [run.check(name)["cause"] for name in ("nic_firmware", "roce_qos", "rails")] == [
            None,
            "roce_qos_not_as_planned",
            "rail_not_as_planned",
        ]
        roles()
        assert is_set_up(host), "after a repair"

    assert site(host, playbook="playbooks/remove.yml").returncode == 0
    assert not read(host, "find /etc /usr/local /var/lib -type f -path '*gpudirect*' -o -name nccl.conf")
    assert json.loads(read(host, "cat /var/lib/stand-in-nic/*"))["next"] == {"ATS_ENABLED": 0}
    assert "via 10.0.2.2 dev login0" in read(host, "ip route show default")
