"""What a fault is, and the parts of a machine that can have one."""

from collections.abc import Callable
from typing import NamedTuple

from tests.unit.gallery.machine import ETH, IB, Rail

FAULTS = {}


class Fault(NamedTuple):
    # The parts of a machine that can have it. The machine itself stands for a fault of no one part.
    parts: Callable
    # Gives a machine's part the fault. It returns the parts that a failure must name, if those are others.
    strike: Callable
    cause: str
    # Whether one look at the machine cannot tell the fault from another design, or cannot name the part.
    hidden: Callable

    @property
    def title(self):
        return self.strike.__doc__.removesuffix(".")


def fault(parts, cause, hidden=lambda _machine, _part: False):
    def enter(strike):
        FAULTS[strike.__name__.replace("_", "-")] = Fault(parts, strike, cause, hidden)
        return strike

    return enter


def always(_machine, _part):
    return True


def all_gpus(machine):
    return machine.gpus


def all_rails(machine):
    return machine.rails


def cabled_rails(machine):
    """An EFA has no cable, and its port is always active."""
    return [rail for rail in machine.rails if rail.ports[0].link_layer in (IB, ETH)]


def rail_cards(machine):
    return list({rail.nic.card: rail for rail in reversed(machine.rails)}.values())[::-1]


def linked_rail_cards(machine):
    return [rail for rail in rail_cards(machine) if rail.nic.link]


def whole(can=lambda _machine: True):
    return lambda machine: [machine] if can(machine) else []


def alike(machine, rail):
    return {each.nic.card for each in machine.rails if each.nic.ids == rail.nic.ids}


def could_be_a_spare(machine, rail):
    """A card is plainly a rail if it shares a switch with a GPU, if each GPU has its like, or if it is the only one."""
    switched = any(gpu.above[:2] == rail.nic.above[:2] for gpu in machine.gpus if gpu.above[1:])
    return not (switched or len(alike(machine, rail)) >= len(machine.gpus) or len(rail_cards(machine)) == 1)


def has_no_like(machine, rail):
    return len(alike(machine, rail)) == 1


def retrain(machine, function, link):
    for each in (*machine.card_of(function), *function.above[-1:]):
        each.link = link


def unseat(machine, functions):
    machine.functions = [function for function in machine.functions if function not in functions]


def function_of(part):
    return part.nic if isinstance(part, Rail) else part
