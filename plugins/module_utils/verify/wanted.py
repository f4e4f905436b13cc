"""What the checks expect of a host, taken from its plan."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

# All that the checks ask of a plan and that stays the same from run to run. A test holds their code to it.
KEPT_ON_THE_NODE = (
    *("asked", "named", "named_parts", "kernel_args", "rdma_path", "rdma_possible", "rdma_reason"),
    *("driver.branch", "driver.flavor", "driver.kind"),
    *(f"expect.{name}" for name in ("gpus", "rails", "lanes", "port_gbps", "rdma_devices", "protected_devices")),
    *("expect.idle_processes", "nccl_tests.enabled"),
    *(f"{role}.enabled" for role in ("cuda", "nouveau", "iommu", "gdrcopy", "dpdk_gpudev", "nccl", "efa")),
    *("nccl.socket_interface", "nccl_library.enabled", "container_toolkit.enabled", "cuda.version"),
    *("cuda.home", "cuda.fabric.kind", "cuda.fabric.imex_nodes", "iommu.arguments", "iommu.mode"),
    *("dpdk_gpudev.hugepages.megabytes", "dpdk_gpudev.hugepages.nodes"),
    *(f"nic_firmware.{name}" for name in ("enabled", "cards", "settings", "checksum", "force")),
    *("roce_qos.enabled", "roce_qos.ports", "roce_qos.settings", "rails.enabled", "rails.links"),
    *("gpu_initiated.enabled", "gpu_initiated.wanted"),
)


@dataclass(frozen=True)
class Wanted:
    """`strict` holds the host to the whole plan. Otherwise it is held to what the variables ask for."""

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

    @property
    def sets_up(self) -> bool:
        """Whether roles are at work. Unless it is strict, such a run is checking the stack from before its work."""
        return bool(self.get("staged"))

    def before(self, role: str) -> Wanted:
        """What is expected while that role has yet to do its work."""
        return Wanted({**self.plan, "staged": [role]})

    def insists(self, role: str) -> bool:
        """Whether the host is held to the plan of a role that runs by default."""
        return self.strict or (role in self.get("asked", ()) and not self.sets_up)

    def requires(self, role: str) -> bool:
        return self.insists(role) and not self.turned_off(role)

    def holds(self, role: str) -> bool:
        """Whether an opt-in role was asked for, and its work should be done by now."""
        done = not self.sets_up or (self.strict and role in self.get("staged"))
        return done and bool(self.get(f"{role}.enabled"))

    @property
    def named_nics(self) -> list[str]:
        """Those that the survey must read in full, even if they are virtual functions."""
        return [*self.get("expect.rdma_devices", ()), *self.get("expect.protected_devices", ())]

    @property
    def vgpu(self) -> bool:
        return bool(self.get("driver.kind") == "vgpu")


def essentials(plan: Mapping[str, Any]) -> dict[str, Any]:
    """A plan for a host to keep. The receive checks are left out, since they take a port over."""
    kept: dict[str, Any] = {}
    for path in KEPT_ON_THE_NODE:
        *parents, name = path.split(".")
        if (value := Wanted(plan).get(path)) is not None:
            reduce(lambda part, key: part.setdefault(key, {}), parents, kept)[name] = value
    return kept
