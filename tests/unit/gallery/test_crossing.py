"""Every machine with every noise passes. Every fault, on each part in turn, fails and names that part."""

import re
from functools import cache, partial
from operator import attrgetter

import pytest
from ansible_collections.gpudirect.rdma.plugins.module_utils.verify.grades import breaks_jobs

from tests.unit.gallery.catalog import DESIGNS
from tests.unit.gallery.faults import FAULTS
from tests.unit.gallery.faults.kinds import function_of
from tests.unit.gallery.looking import look
from tests.unit.gallery.machine import Machine
from tests.unit.gallery.noise import NOISE

CASES = [
    pytest.param(design, fault, id=f"{name}-{fault_name}")
    for name, design in DESIGNS.items()
    for machine in [design()]
    for fault_name, fault in FAULTS.items()
    if fault.parts(machine)
]


def _said(checks):
    return "\n".join(f"{check.id}, {check.cause}: {check.summary}" for check in checks) or "No check failed."


def _assert_sound(machine, seen):
    assert not seen.failures, _said(seen.failures)
    assert not seen.plan["blockers"]
    assert {f"{pair.rdma_device}:{pair.port}" for pair in seen.host.pairs} == machine.rail_ports
    for gpu in machine.gpus:
        own = {pair.nic for pair in seen.host.pairs if pair.gpu == gpu.address}
        assert own, f"{gpu.address} has no rail."
        assert own <= {rail.nic.address for rail in machine.rails_for(gpu)}
    assert set(seen.host.held) == {gpu.address for gpus in machine.computing.values() for gpu in gpus}


@pytest.mark.parametrize("name", DESIGNS)
def test_a_sound_machine_passes_twice_and_has_its_vendors_rails(name, tmp_path):
    machine = DESIGNS[name]()
    first = look(machine, tmp_path)
    _assert_sound(machine, first)
    _assert_sound(machine, look(machine, tmp_path, after=first))


@pytest.mark.parametrize("name", DESIGNS)
def test_the_roles_are_given_the_vendors_rails_and_leave_sound_acs_alone(name, tmp_path):
    machine = DESIGNS[name]()
    plan = look(machine, tmp_path, nccl_enabled=True).plan
    listed = set(filter(None, plan["nccl"]["ib_hca"].removeprefix("=").split(",")))
    assert listed == (set() if machine.efas else machine.rail_ports)
    assert not plan["acs"]["clear_at_boot"]


@pytest.mark.parametrize("name", DESIGNS)
def test_naming_the_vendors_rails_and_counts_changes_nothing(name, tmp_path):
    machine = DESIGNS[name]()
    stated = {
        "gpudirect_rdma_devices": [rail.device.name for rail in machine.rails],
        "gpudirect_expect_gpus": len(machine.gpus),
        "gpudirect_expect_rails": len(machine.rails),
        "gpudirect_expect_port_gbps": machine.rails[0].ports[0].gbps,
    }
    _assert_sound(machine, look(machine, tmp_path, **stated))


@pytest.mark.parametrize("noise", NOISE)
@pytest.mark.parametrize("name", DESIGNS)
def test_noise_changes_nothing(name, noise, tmp_path):
    machine = DESIGNS[name]()
    NOISE[noise](machine)
    _assert_sound(machine, look(machine, tmp_path))


@pytest.mark.parametrize("name", DESIGNS)
def test_all_noise_at_once_changes_nothing_as_it_comes_and_goes(name, tmp_path):
    quiet, noisy = DESIGNS[name](), _noisy(DESIGNS[name])
    seen = look(noisy, tmp_path, after=look(quiet, tmp_path))
    _assert_sound(noisy, seen)
    _assert_sound(quiet, look(quiet, tmp_path, after=seen))


def _names(check, names):
    return not names.isdisjoint(check.devices) or any(
        re.search(rf"(?<![\w:]){re.escape(name)}(?!\w)", check.summary) for name in names
    )


def _complaint(design, fault, number, folder, sound):
    """What is wrong with the verdict on a machine whose part of that number has the fault."""
    machine = design()
    part = fault.parts(machine)[number]
    hidden, functions = fault.hidden(machine, part), list(machine.functions)
    # A boot may give a missing card's name to another, so a part that is struck before one goes by its address.
    boots, names = machine.boots, {each: each.names for each in functions}
    culprits = fault.strike(machine, part) or ([] if isinstance(part, Machine) else [part])
    seen = look(machine, folder, after=sound() if hidden else None)
    failures = [check for check in seen.failures if check.cause == fault.cause and breaks_jobs(check.to_dict())]
    if not failures or any(check.cause == "check_crashed" for check in seen.failures):
        return f"It is not found. {_said(seen.failures)}"
    for culprit in culprits:
        function = function_of(culprit)
        known_as = {function.address, function.card} if machine.boots > boots else names[function]
        if not any(_names(check, known_as) for check in failures):
            return f"{function.address} is not named. {_said(failures)}"
    struck = {function_of(culprit).card for culprit in culprits}
    innocent = {
        each.address for each in (*machine.gpus, *(rail.nic for rail in machine.rails)) if each.card not in struck
    }
    if culprits and (blamed := [check for check in seen.failures if innocent.intersection(check.devices)]):
        return f"A sound part is blamed. {_said(blamed)}"
    # A card without its driver does not tell which of its ports have cables, and nccl.conf may name other rails.
    place = attrgetter("address" if all(rail.nic.driver for rail in machine.rails) else "card")
    rails, vendors = ({place(rail.nic) for rail in each.rails} for each in (seen.host, machine))
    if rails != vendors and not hidden and "NCCL_IB_HCA" not in seen.host.survey.nccl:
        return f"The rails have become {', '.join(sorted(rails))}."
    return None


def _noisy(design, without=()):
    machine = design()
    for add in (add for name, add in NOISE.items() if name not in without):
        add(machine)
    return machine


@pytest.mark.parametrize("name", DESIGNS)
def test_noise_hides_no_fault(name, tmp_path):
    """A spare card must not take a dead rail's place, nor a harmless Xid hide a serious one."""
    noisy = partial(_noisy, DESIGNS[name], without=("nccl-conf-names-the-rails", "virtual-functions"))
    sound = cache(lambda: look(noisy(), tmp_path))
    for fault in map(FAULTS.get, ("port-down", "nic-missing-at-boot", "nic-link-narrow", "firmware-hung")):
        if fault.parts(noisy()):
            assert _complaint(noisy, fault, 0, tmp_path, sound) is None


def test_a_working_card_of_another_model_does_not_make_up_for_a_rail(tmp_path):
    machine = DESIGNS["two-v100s"]()
    NOISE["a-storage-card-in-use"](machine)
    before = look(machine, tmp_path)
    machine.rails[0].ports[0].unplug().interface.address = None
    seen = look(machine, tmp_path, after=before)
    assert [(check.cause, check.devices) for check in seen.failures] == [("rdma_port_down", ("0000:63:00.0",))]


@pytest.mark.parametrize(("design", "fault"), CASES)
def test_a_fault_fails_and_names_its_part(design, fault, tmp_path):
    sound = cache(lambda: look(design(), tmp_path))
    numbers = range(len(fault.parts(design())))
    complaints = {number: _complaint(design, fault, number, tmp_path, sound) for number in numbers}
    wrong = "\n".join(f"Part {number}: {text}" for number, text in complaints.items() if text)
    assert not wrong, wrong
