import json

import pytest

from tests.unit.bluefield.bench import BUNDLE, FIRMWARE, FIRST, SECOND, BlueFieldHost
from tests.unit.plan.planning import blockers, live, message, plan_of, warnings

URL = f"https://images.example/{FIRMWARE}?signature=1"
FLASH = {"bluefield_image": URL, "bluefield_checksum": "A" * 64}


@pytest.fixture
def host(tmp_path):
    return BlueFieldHost(tmp_path).gpu().card(FIRST).card(SECOND, "BlueField-3")


def test_without_an_image_the_cards_are_only_reported(host):
    plan = plan_of(live(host, connection_interface="eth0", connection_devices=[f"{FIRST}.0"]))
    assert plan["bluefield"] == {"enabled": True, "devices": [FIRST, SECOND], "install": [], "flash": None}
    assert blockers(plan) == []


def test_a_flash_needs_rshim_and_lists_its_download(host):
    plan = plan_of(host, **FLASH, bluefield_devices="83:00.2")
    assert blockers(plan) == []
    assert (plan["bluefield"]["devices"], plan["bluefield"]["install"]) == ([SECOND], ["rshim"])
    assert plan["bluefield"]["flash"]["image"].endswith(f"/{FIRMWARE}")
    assert URL.replace("=1", "=***") in plan["fetches"]


def test_a_path_is_copied_from_the_controller(host):
    flash = plan_of(host, **FLASH | {"bluefield_image": f"my images/{FIRMWARE}"})["bluefield"]["flash"]
    assert (flash["url"], flash["file"]) == (None, f"my images/{FIRMWARE}")


def test_one_image_for_a_mixed_fleet(tmp_path):
    plan = plan_of(BlueFieldHost(tmp_path).gpu().nic(), **FLASH)
    assert (plan["bluefield"], blockers(plan)) == ({"enabled": False}, [])
    assert "no_bluefield" in warnings(plan)
    assert URL not in plan["fetches"]


@pytest.mark.parametrize(
    "variables", [{"bluefield_enabled": "false"}, {"gpudirect_target_gpu": "2330", "gpudirect_reboot": "never"}]
)
def test_switched_off_or_building_an_image(host, variables):
    assert plan_of(host, **FLASH, **variables)["bluefield"] == {"enabled": False}


@pytest.mark.parametrize(
    ("variables", "blocker"),
    [
        ({"bluefield_checksum": None}, "bfb_needs_checksum"),
        ({"bluefield_image": BUNDLE}, "bfb_erases_os"),
        ({"bluefield_image": BUNDLE, "bluefield_erase_os": "false"}, "bfb_erases_os"),
        ({"bluefield_image": f"https://images.example/bf-fwbundle-/{BUNDLE}?{FIRMWARE}"}, "bfb_erases_os"),
        ({"bluefield_devices": ["0000:21:00.0"]}, "bluefield_not_found"),
        ({"bluefield_devices": "rshim0"}, "bad_value"),
        pytest.param({"bluefield_devices": [180.0]}, "bad_value", id="YAML's reading of 03:00.0"),
        ({"bluefield_image": "https://images.example/"}, "bad_value"),
        ({"bluefield_image": "ftp://images.example/a.bfb"}, "bad_value"),
        ({"bluefield_timeout": 0}, "bad_value"),
        ({"bluefield_config": "files/bf.cfg"}, "bad_value"),
    ],
)
def test_blockers(host, variables, blocker):
    assert blockers(plan_of(host, **FLASH | variables)) == [blocker]


def test_consent_to_erase_is_shown_with_the_cards_that_it_covers(host):
    plan = plan_of(host, **FLASH | {"bluefield_image": BUNDLE}, bluefield_erase_os="yes", bluefield_devices=FIRST)
    assert blockers(plan) == []
    assert (FIRST in message(plan, "bfb_erases_os"), SECOND in message(plan, "bfb_erases_os")) == (True, False)


def test_the_card_that_carries_the_connection_must_be_left_out(host):
    survey = live(host, connection_interface="bond0", connection_devices=[f"{SECOND}.1"])
    assert blockers(plan_of(survey, **FLASH)) == ["bfb_cuts_connection"]
    assert blockers(plan_of(survey, **FLASH, bluefield_devices=[FIRST])) == []
    assert blockers(plan_of(survey, **FLASH, roles=["iommu"])) == []


def test_cards_that_are_not_the_hosts_to_flash(host):
    host.card("0000:c3:00", manageable=False).nic("a2d6", f"{FIRST}.1", driver="vfio-pci")
    assert blockers(plan_of(host, **FLASH)) == ["bluefield_assigned", "bluefield_not_manageable"]


@pytest.mark.parametrize(
    ("activity", "variables", "held"),
    [
        ({}, {"gpudirect_reboot": "never"}, False),
        ({"gpu_jobs": ["python (pid 7)"]}, {"gpudirect_drained": True}, True),
        ({"gpu_jobs": ["python (pid 7)"]}, {"gpudirect_reboot": "force"}, False),
        ({"schedulers": ["slurmd"]}, {}, True),
        ({"schedulers": ["slurmd"]}, {"gpudirect_drained": True}, False),
    ],
)
def test_a_busy_host_keeps_its_ports(host, activity, variables, held):
    assert bool(plan_of(live(host, **activity), **FLASH, **variables)["bluefield"]["flash"]["held"]) == held


@pytest.mark.parametrize("config", ["BMC_PASSWORD=hunter2", {"BMC_PASSWORD": "hunter2"}, ["BMC_PASSWORD=hunter2"]])
def test_the_bf_cfg_never_enters_the_plan(host, config):
    plan = plan_of(host, **FLASH, bluefield_config=config)
    assert "hunter2" not in json.dumps(plan)
    assert blockers(plan) == ([] if isinstance(config, str) else ["bad_value"])
