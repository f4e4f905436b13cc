"""The gallery of faults. Each is one change, and is tried on every part of every machine that can have it."""

from tests.unit.gallery.faults import gpus, rails, switches
from tests.unit.gallery.faults.kinds import FAULTS

__all__ = ["FAULTS", "gpus", "rails", "switches"]
