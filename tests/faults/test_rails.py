"""Two fresh hosts with two Soft-RoCE rails each, from four lines of inventory through one reboot to fabric.yml."""

import json
import re

from tests.faults import wires
from tests.faults.looking import NO_BUILDS, read, write

INVENTORY = {
    "nic_firmware_settings": {"LINK_TYPE": "ethernet", "ATS_ENABLED": False},
    "roce_qos_enabled": True,
    "rails_subnet": "10.100.{rail}.0/24",
    "rails_host_number": "{{ rack_slot }}",
    "rack_slot": "{{ 7 if inventory_hostname.startswith('first') else 8 }}",
    **NO_BUILDS,
}
FABRIC = {"fabric_program": wires.PERFTEST, "fabric_pass_percent": 0.01, "fabric_queue_pairs": 1, "fabric_seconds": 4}
CARDS = ("0000:04:00", "0000:08:00")
AS_DELIVERED = {"LINK_TYPE_P1": 1, "ATS_ENABLED": 1}


def outcomes(run, *checks):
    return [
        (each["status"], *(c["status"] for c in each["checks"] if c["id"] in checks)) for each in run.hosts.values()
    ]


def test_one_reboot_takes_fresh_hosts_to_a_passing_fabric(create, site):
    hosts = [create("--profile=two-rails", name=name) for name in ("first", "second")]
    for host in hosts:
        wires.wire(host, wires.LINK)
        wires.install_perftest(host)
        host.run("mkdir /var/lib/stand-in-nic")
        for card in CARDS:
            write(
                host, f"/var/lib/stand-in-nic/{card}.json", json.dumps({"current": AS_DELIVERED, "next": AS_DELIVERED})
            )

    run = site(hosts, gpudirect_canaries=0, gpudirect_batch=2, **INVENTORY)
    assert outcomes(run, "nic_firmware", "roce_qos", "rails") == [("verified", "pass", "pass", "pass")] * 2
    assert len(re.findall(r"Reboot, once.*\n(?:changed: .*\n){2}", run.output)) == 1
    for number, host in enumerate(hosts, 7):
        assert re.findall(r"10\.100\S+/24", read(host, "ip -o -4 address")) == [
            f"10.100.{n}.{number}/24" for n in (0, 1)
        ]
        logs = [json.loads(read(host, f"cat /var/lib/stand-in-nic/{card}.json"))["log"] for card in CARDS]
        assert logs == [[f"-d {card}.0 -y set LINK_TYPE_P1=ETH ATS_ENABLED=0"] for card in CARDS]

    again = site(hosts, **INVENTORY)
    assert (outcomes(again), again.changed) == ([("verified",)] * 2, 0)
    assert not re.search(r"included: gpudirect\.rdma\.(nic_firmware|roce_qos|rails)", again.output)

    run = site(hosts, playbook="playbooks/fabric.yml", **FABRIC)
    assert outcomes(run, "fabric_network", "fabric") == [("verified", "pass", "pass")] * 2
    for each in run.hosts.values():
        print(each["checks"])
        # These two warn of uneven rates. The rails share two emulated CPUs, so transfers that run at once may stall.
        assert {check["id"] for check in each["checks"] if check["warning"]} <= {"fabric", "fabric_spines"}
    for name in ("enp4s0", "enp8s0"):
        counted = dict(re.findall(r"tx_prio(\d)_bytes: (\d+)", read(hosts[0], f"ethtool -S {name}")))
        assert int(counted["3"]) > 100 * int(counted["0"])

    # RDMA's own packets still fit, so it passes, and says what it saw.
    hosts[0].run("ip link set wire0 mtu 4500")
    run = site(hosts, playbook="playbooks/fabric.yml", fabric_traffic_class=0, **FABRIC)
    warning = next(iter(run.hosts.values()))["checks"][0]["warning"]
    assert "answers small packets, but none of 9000 bytes" in warning
    assert "carried it on priority 0, and has PFC on 3" in warning
