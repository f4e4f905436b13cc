"""What the checks expect of a host, taken from its plan."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Wanted:
    """`strict` holds the host to the plan. Otherwise the plan only tells what the hardware and the user rule out."""

    plan: Mapping[str, Any] = field(default_factory=dict)
    strict: bool = False

    def get(self, path: str, default: Any = None) -> Any:
        """Look up `cuda.home`, say."""
        value: Any = self.plan
        for key in path.split("."):
            value = value.get(key) if isinstance(value, Mapping) else None
        return default if value is None else value

    def turned_off(self, role: str) -> bool:
        return not self.get(f"{role}.enabled", True)

    def requires(self, role: str) -> bool:
        return self.strict and not self.turned_off(role)

    def holds(self, role: str) -> bool:
        """Whether an opt-in role was asked for, and this run has done its work."""
        return self.strict and self.get(f"{role}.enabled", False) and role in (self.get("staged") or [role])

    @property
    def vgpu(self) -> bool:
        return bool(self.get("driver.kind") == "vgpu")
