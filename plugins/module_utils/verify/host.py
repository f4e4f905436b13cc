"""The host as the checks see it. Evidence that several of them need is gathered once."""

from __future__ import annotations

import re
from collections.abc import Container, Iterable
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property

from ..base.commands import Runner
from ..base.tree import Tree
from ..hardware import nvidia_smi
from ..model.devices import PciDevice
from ..model.host import Survey
from ..model.rail_kinds import ROCE, RailKind
from ..rails import topology
from ..rails.faults import FaultyPort, faults
from ..results.checks import Check, failed, untried
from .readings import Readings
from .wanted import Wanted

# Where a captured tree keeps the kernel's log: ours, then a sosreport's.
KERNEL_LOGS = ("/var/log/dmesg", "/sos_commands/kernel/dmesg")
IN_MIG_MODE = "The GPU is in MIG mode."
NEEDS_LIVE_HOST = "This needs the live host, not a captured tree."


@dataclass
class Host:
    survey: Survey
    tree: Tree
    runner: Runner
    wanted: Wanted
    # For each run of a test on one GPU, in seconds.
    timeout: float = 120
    # Of each pair that is proven: the Gb/s of a write and of a read, for each kind of memory.
    rates: dict[topology.Pair, dict[str, dict[str, float | None]]] = field(default_factory=dict)
    # Whether to only read. The plan can ask for that too.
    passive: bool = False
    # Whether it is the check that runs every few minutes, which need not ask slow programs each time.
    frequent: bool = False
    readings: Readings = field(init=False)

    def __post_init__(self) -> None:
        self.passive |= self.wanted.get("expect.passive", False)
        activity = self.survey.activity.without_jobs_named(self.wanted.get("expect.idle_processes", ()))
        self.survey = replace(self.survey, activity=activity)
        self.runner = self.tree.programs(self.runner)
        self.readings = Readings(self.tree, self.survey.system.boot_id)

    @property
    def answers(self) -> bool:
        """Whether programs that only read can be asked."""
        return self.survey.live or self.tree.replays

    @cached_property
    def gpus(self) -> list[PciDevice]:
        return topology.own_gpus(self.survey)

    @property
    def held(self) -> dict[str, str]:
        """A job for each GPU that one holds."""
        activity = self.survey.activity
        return {gpu: job for job in activity.gpu_jobs for gpu in activity.gpus_of_jobs.get(job) or addresses(self.gpus)}

    def without(self, gpus: Container[str]) -> Host:
        rest = copy(self)
        rest.gpus = [gpu for gpu in self.gpus if gpu.address not in gpus]
        rest.pairs = [pair for pair in self.pairs if pair.gpu not in gpus]
        return rest

    @property
    def named_rails(self) -> list[str]:
        return list(self.wanted.get("expect.rdma_devices", ()))

    @cached_property
    def nics(self) -> list[PciDevice]:
        """Those that may be rails. Software devices are not among them."""
        return [nic for nic in topology.rail_nics(self.survey, self.named_rails) if nic.vendor]

    @property
    def spared(self) -> list[str]:
        return list(self.wanted.get("expect.protected_devices", ()))

    @cached_property
    def _intended(self) -> list[topology.Rail]:
        return topology.rails(self.survey, self.named_rails, self.spared)

    @cached_property
    def rails(self) -> list[topology.Rail]:
        """Those that the machine should have, working or not. Software devices are not among them."""
        return [rail for rail in self._intended if rail.nic.vendor]

    @property
    def kind(self) -> RailKind:
        """Of the first rail. EFAs never come with rails of another kind."""
        return self.rails[0].kind if self.rails else ROCE

    @cached_property
    def pairs(self) -> list[topology.Pair]:
        return topology.pairs_on(self.survey, self._intended)

    @cached_property
    def lost_rails(self) -> list[FaultyPort]:
        return faults(self.survey, self._intended, self.wanted.get("expect.port_gbps"))

    @cached_property
    def kernel_log(self) -> str | None:
        return self.read_kernel_log()

    def read_kernel_log(self) -> str | None:
        if not self.survey.live:
            return next(filter(None, map(self.tree.text, KERNEL_LOGS)), None)
        # The ring buffer forgets, and the journal may not be kept, so neither is enough alone.
        commands = (["dmesg"], ["journalctl", "--dmesg", "--quiet", "--no-pager", "--output=cat", "--lines=100000"])
        results = [self.runner.run(command) for command in commands]
        return "\n".join(result.stdout for result in results if result.ok).strip() or None

    @cached_property
    def processes(self) -> dict[str, str]:
        """A process id for each name, which the kernel cuts at 15 characters."""
        return {self.tree.text(f"/proc/{pid}/comm") or "": pid for pid in self.tree.names("/proc", "[0-9]*")}

    @cached_property
    def driver_version(self) -> str | None:
        """Of the loaded module."""
        module = self.survey.modules.loaded.get("nvidia")
        banner = re.search(r"^NVRM version:.*?\s(\d+(?:\.\d+)+)\s", self._driver_banner, re.MULTILINE)
        return (module and module.version) or (banner[1] if banner else None)

    @cached_property
    def driver_flavor(self) -> str | None:
        if self._driver_banner:
            return "open" if "Open Kernel Module" in self._driver_banner else "proprietary"
        module = self.survey.modules.loaded.get("nvidia")
        return module.flavor if module else None

    @cached_property
    def _driver_banner(self) -> str:
        return self.tree.text("/proc/driver/nvidia/version") or ""

    @cached_property
    def listing(self) -> nvidia_smi.Answer:
        return nvidia_smi.query(self.runner, "uuid", "driver_version", "mig.mode.current")

    @cached_property
    def uuids(self) -> dict[str, str]:
        """Of each GPU that nvidia-smi lists, by its PCI address."""
        return {gpu: uuid for gpu, (uuid, _version, _mig) in self.listing.rows.items()}

    @cached_property
    def in_mig_mode(self) -> set[str]:
        return {gpu for gpu, (_uuid, _version, mig) in self.listing.rows.items() if mig == "Enabled"}

    def for_cuda(self, gpu: str) -> str:
        """The GPU's UUID. One that nvidia-smi does not list gets a made-up one, for CUDA to name the fault."""
        return self.uuids.get(gpu, "none")

    def has_program(self, name: str) -> bool:
        in_tree = any(self.tree.exists(f"{folder}/{name}") for folder in ("/usr/local/bin", "/usr/bin"))
        return in_tree or (self.survey.live and self.runner.which(name) is not None)

    def unreadable(self, check: str, what: str) -> Check:
        """A live host must give its evidence. A captured tree may be partial."""
        if not self.survey.live:
            return untried(check, f"The captured tree lacks {what}.")
        fix = "Run as root (--become), on the host itself and not in a container."
        return failed(check, f"Could not read {what}.", cause="evidence_unreadable", fix=fix)


def addresses(devices: Iterable[PciDevice]) -> tuple[str, ...]:
    return tuple(device.address for device in devices)


def known_fault(check: str, summary: str, cause: str, *, evidence: str = "", devices: tuple[str, ...] = ()) -> Check:
    """Fail with a cause that the signature table has, and its fix."""
    # Not at the top: a module's code is compiled anew in every run, and a sound host needs no signature.
    from ..diagnosis.engine import fix_for

    return failed(check, summary, cause=cause, fix=fix_for(cause), evidence=evidence, devices=devices)


def explained(failure: Check, log: str | None, causes: Container[str] | None = None) -> Check:
    """Sharpen a failure with the likeliest of `causes` that the log shows, or of all that are more than a symptom."""
    from ..diagnosis.engine import diagnose
    from ..diagnosis.table import SIGNATURES

    if causes is None:
        causes = {cause for cause, signature in SIGNATURES.items() if not signature.last_resort}
    for finding in diagnose(log or "", "host"):
        if finding["cause"] in causes:
            return failed(failure.id, failure.summary, devices=failure.devices, **finding)
    return failure
