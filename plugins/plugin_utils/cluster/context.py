"""What every part of the cluster planner works from."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from ..inputs.findings import Findings
from ..inputs.variables import Settings
from .api.objects import Object, dig, name_of
from .api.survey import Cluster
from .variables import PULL_SECRETS, REGISTRY

Section = dict[str, Any]


@dataclass(frozen=True)
class Context:
    cluster: Cluster
    settings: Settings
    findings: Findings
    platform: str
    # The role that is being planned, and the playbook's other roles that are switched on.
    role: str
    route: frozenset[str]
    # The sections of the roles that come first, where their work is not in the cluster yet.
    earlier: dict[str, Section] = field(default_factory=dict)
    check_mode: bool = False
    render_only: bool = False

    @property
    def openshift(self) -> bool:
        return self.platform == "openshift"

    @property
    def pull_secrets(self) -> list[str] | None:
        return list(self.settings[PULL_SECRETS]) or None

    def block(self, name: str, message: str) -> None:
        self.findings.block(name, message, self.role)

    def warn(self, name: str, message: str) -> None:
        self.findings.warn(name, message, self.role)

    def mirrored(self, image: str) -> str:
        """An image or a repository, with the user's registry in place of its own."""
        registry = self.settings[REGISTRY]
        return f"{registry}/{image.partition('/')[2]}" if registry else image

    def step(self, objects: Iterable[Object] = (), patches: Iterable[Object] = ()) -> Section:
        """Objects to apply, and merge patches for objects that are not ours.

        The API server cannot try out an object whose kind or namespace an earlier step would have made, so in check
        mode those are only shown.
        """
        step: Section = {"apply": [], "preview": [], "patch": list(patches)}
        for wanted in objects:
            step["preview" if self.check_mode and not self._can_try(wanted) else "apply"].append(wanted)
        return step

    def has_namespace(self, name: str) -> bool:
        return any(name_of(found) == name for found in self.cluster.all("Namespace", None, f"metadata.name={name}"))

    def _can_try(self, wanted: Object) -> bool:
        namespace = dig(wanted, "metadata.namespace")
        return self.render_only or (
            self.cluster.serves(wanted["kind"]) and (not namespace or self.has_namespace(namespace))
        )


def goal(judge: str, **arguments: Any) -> Section:
    """Something to wait for: the name of a judge in `verify.waiting.JUDGES`, with its arguments."""
    return {"judge": judge, "arguments": arguments}
