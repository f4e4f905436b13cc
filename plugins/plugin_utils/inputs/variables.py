"""The user's variables: how one is declared, and how all are read."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar, cast

from ...module_utils.base.secrets import HIDDEN, hidden
from . import secret_urls, values
from .findings import Findings

T = TypeVar("T")


@dataclass(frozen=True)
class Variable(Generic[T]):
    """`default` is in normal form. None leaves the choice to the plan."""

    name: str
    read: values.Reader[T]
    default: T
    description: str = ""

    def described(self, description: str) -> Variable[T]:
        """In Ansible's markup. `make docs` writes the roles' argument_specs.yml and the reference from it."""
        return replace(self, description=description)


def optional(name: str, read: values.Reader[T]) -> Variable[T | None]:
    return Variable(name, read, None)


def switch(role: str, default: str = "Unset, it does.") -> Variable[bool | None]:
    """`ROLE_enabled`, with its default in words."""
    name = "nccl_install" if role == "nccl_library" else f"{role}_enabled"
    return Variable(name, values.boolean, None, f"Whether the role runs. {default}")


def declared(namespace: Mapping[str, object]) -> tuple[Variable[Any], ...]:
    """Every variable that a file has declared so far, given its `globals()`. List another file's by name."""
    return tuple(each for each in namespace.values() if isinstance(each, Variable))


class Settings:
    """Each variable's normal value. A bad one is a blocker, and planning goes on with the default."""

    def __init__(self, findings: Findings) -> None:
        self._findings = findings
        self._values: dict[str, Any] = {}
        self._typed: dict[str, Any] = {}
        self._shared: set[str] = set()
        self.unread: set[str] = set()

    @classmethod
    def read(
        cls, variables: Iterable[Variable[Any]], given: Mapping[str, Any], error: Callable[[str], Exception]
    ) -> Settings:
        """For a task that makes no plan. It raises `error` with every value that is bad."""
        settings = cls(findings := Findings())
        settings.load(variables, given)
        if findings.blockers:
            raise error(" ".join(blocker.message for blocker in findings.blockers))
        return settings

    def load(self, variables: Iterable[Variable[Any]], given: Mapping[str, Any], *roles: str) -> None:
        for variable in variables:
            value = given.get(variable.name)
            # Where Ansible checks the type, it refuses an empty value too.
            if variable.name not in given or (
                variable.read.spec["type"] == "raw" and (value is None or not str(value).strip())
            ):
                continue
            try:
                self._values[variable.name] = secret_urls.with_name(variable.name, variable.read(value))
            except values.BadValueError as error:
                message = f"{variable.name}={hidden(str(value))} {error}. Correct it, or leave it unset."
                self.unread.add(variable.name)
                self._findings.block("bad_value", message, *roles)
                continue
            if not roles:
                self._shared.add(variable.name)
            # Free text may be a token or a password's hash, in which `hidden` finds nothing.
            if variable.read.kind != values.text.kind:
                self._typed[variable.name] = value

    def without_secrets(self, shared: Iterable[Variable[Any]]) -> dict[str, Any]:
        """The roles' variables and those of `shared`, as plain data that `load` takes again."""
        left_out = self._shared - {variable.name for variable in shared}
        typed = {name: value for name, value in self._typed.items() if name not in left_out}
        text = json.dumps(hidden(json.loads(json.dumps(typed, default=str))))
        # No reader takes a URL with asterisks.
        return dict(json.loads(text.replace(HIDDEN, "hidden")))

    def __getitem__(self, variable: Variable[T]) -> T:
        return cast(T, self._values.get(variable.name, variable.default))

    def named(self, variable: Variable[Any]) -> bool:
        return variable.name in self._values


@values.reads("a list of pending, unproven, failed, unreachable")
def _statuses(value: Any) -> tuple[str, ...]:
    """The last two fail a run anyway, so naming only them lets every pending and unproven host pass."""
    words = ",".join(re.findall(r"[^\s,'\"\[\]]+", value)) if isinstance(value, str) else value
    return values.list_of(values.choice("pending", "unproven", "failed", "unreachable"))(words)


# Hosts and clusters both read these.
REBOOT = Variable("gpudirect_reboot", values.choice("auto", "never", "force", false="never"), "auto").described(
    "V(auto) reboots when needed, but never the controller, a host with jobs on a GPU, one that runs a scheduler, a "
    "guest or a container and was not drained, or a cluster's node with a user's pod. V(never) leaves it pending. "
    "V(force) is the consent to reboot a busy one, and to restart or remove a driver beneath its jobs."
)
GPU_INITIATED = optional("gpudirect_gpu_initiated", values.boolean).described(
    "V(true) loads the NVIDIA driver with C(PeerMappingOverride=1), so that every user's GPU may ring a NIC's "
    "doorbell, as NVSHMEM's IBGDA and NCCL's GIN need. That lifts a guard of the driver. V(false) removes it. Unset, "
    "it stays as it is. A change takes a host's reboot, or a restart of the GPU Operator's driver pods."
)
FAIL_ON: Variable[tuple[str, ...]] = Variable("gpudirect_fail_on", _statuses, ()).described(
    "The statuses that fail the run, besides C(failed) and C(unreachable). V(failed) alone lets pending and unproven "
    "hosts pass. Unset, every host or node that is not done fails the run."
)
