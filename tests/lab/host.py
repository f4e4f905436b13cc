"""A lab host, as anyone may use it. What needs root goes through the command line."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import settings
from .daemons import Daemon
from .distributions import distribution
from .settings import PROJECT, SSH_PORTS, STATE, USER
from .system import LabError, lab_command

SERVED = STATE / "mirror"
SSH_OPTIONS = (
    "-F /dev/null -o IdentitiesOnly=yes -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -o LogLevel=ERROR"
)


@dataclass(frozen=True)
class Spec:
    profile: str
    distribution: str
    repositories: str
    slot: int
    offline: bool
    # Whether a reboot starts the container again instead of the virtual machine.
    container_only: bool


@dataclass(frozen=True)
class Host:
    name: str
    lab: str = settings.LAB

    @property
    def folder(self) -> Path:
        return STATE / "labs" / self.lab / self.name

    @property
    def disk(self) -> Path:
        return self.folder / "disk.img"

    @property
    def key(self) -> Path:
        return self.folder / "key"

    @property
    def supervisor(self) -> Daemon:
        return Daemon(self.folder / "console.pid")

    @property
    def spec(self) -> Spec:
        try:
            return Spec(**json.loads((self.folder / "spec.json").read_text()))
        except FileNotFoundError:
            raise LabError(f"The lab {self.lab} has no host {self.name}.") from None

    @property
    def mode(self) -> str:
        """`container`, `vm` or `stopped`."""
        mode = self.folder / "mode"
        return mode.read_text() if self.supervisor.running() and mode.exists() else "stopped"

    def variables(self) -> dict[str, Any]:
        spec = self.spec
        variables = {
            "ansible_host": "127.0.0.1",
            "ansible_port": SSH_PORTS[spec.slot],
            "ansible_user": USER,
            "ansible_become": True,
            "ansible_ssh_private_key_file": str(self.key),
            "ansible_ssh_common_args": SSH_OPTIONS,
            "ansible_python_interpreter": "/usr/bin/python3",
            "ansible_ssh_timeout": 30,
        }
        if spec.repositories == "standin":
            offered = json.loads((SERVED / "variables.json").read_text())
            variables |= offered[distribution(spec.distribution).identity]
            variables |= json.loads((self.folder / "variables.json").read_text())
        return variables

    def ssh_command(self) -> list[str]:
        port = str(SSH_PORTS[self.spec.slot])
        return [
            "ssh",
            *SSH_OPTIONS.split(),
            "-o",
            "ConnectTimeout=30",
            "-i",
            str(self.key),
            "-p",
            port,
            f"{USER}@127.0.0.1",
        ]

    def run(self, script: str, check: bool = True) -> subprocess.CompletedProcess[str]:
        """Run a shell script as root."""
        command = [*self.ssh_command(), 'sudo sh -ec "$(cat)"']
        done = subprocess.run(command, input=script, capture_output=True, text=True, check=False)
        if check and done.returncode:
            # 255 is ssh's own failure. The next test's host overwrites the console that `destroy` keeps.
            output = done.stdout + done.stderr + (self.console() if done.returncode == 255 else "")
            raise LabError(f"{self.name}: {script} exited with {done.returncode}:\n{output}")
        return done

    def console(self) -> str:
        lines = self.supervisor.log.read_text(errors="replace").splitlines()
        return "\n".join([f"The end of {self.supervisor.log}:", *lines[-60:]])

    def control(self, command: str, *arguments: str) -> None:
        """Run one of the lab's commands on this host: `host.control("boot", "--as", "vm")`."""
        subprocess.run(lab_command("--lab", self.lab, command, self.name, *arguments), cwd=PROJECT, check=True)


@contextmanager
def created(name: str, *options: str) -> Iterator[Host]:
    """A new host, in place of any that an interrupted run left under that name."""
    host = Host(name)
    host.control("destroy")
    try:
        host.control("create", *options)
        yield host
    finally:
        host.control("destroy")


def forget(snapshot: str) -> None:
    subprocess.run(lab_command("forget", snapshot), cwd=PROJECT, check=True)


def hosts_of(lab: str) -> list[Host]:
    return [Host(spec.parent.name, lab) for spec in sorted((STATE / "labs" / lab).glob("*/spec.json"))]


def inventory(hosts: list[Host]) -> dict[str, Any]:
    return {"all": {"hosts": {host.name: host.variables() for host in hosts}}}


def ansible_environment() -> dict[str, str]:
    """Ansible from beside this Python, and the collection from this clone."""
    return os.environ | {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "ANSIBLE_CONFIG": str(PROJECT / "ansible.cfg"),
        "ANSIBLE_COLLECTIONS_PATH": str(PROJECT / "collections"),
    }
