"""The way in that mpirun needs to the other hosts: an SSH server of the run's own, for the user nobody.

It is a transient unit. When that stops, or reaches its time limit, systemd ends every rank and deletes the keys.
"""

from __future__ import annotations

import ipaddress
import os
import pwd
import re
import shutil
import socket
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ..boot import systemd
from ..changes import Changes
from ..commands import Result, Runner
from ..errors import HostError

UNIT, USER = "gpudirect-nccl", "nobody"
FOLDER = Path("/run", UNIT)

_SERVER = f"""\
Port {{port}}
HostKey {FOLDER}/key
AuthorizedKeysFile {FOLDER}/admitted
PidFile none
AllowUsers {USER}
AuthenticationMethods publickey
DisableForwarding yes
PermitTTY no
PermitUserRC no
UsePAM no
"""
_CLIENT = f"""\
Host *
User {USER}
IdentityFile {FOLDER}/key
IdentitiesOnly yes
UserKnownHostsFile {FOLDER}/known
GlobalKnownHostsFile /dev/null
StrictHostKeyChecking yes
BatchMode yes
ConnectTimeout 30
"""
_NOT_LAUNCHED = "nccl_not_launched"


def open_(runner: Runner, port: int, lifetime: int) -> str:
    """Start the server, which admits nobody yet. Return the public half of this host's new key."""
    close(runner)
    if not (sshd := runner.which("sshd")):
        raise HostError("This host has no sshd.", cause=_NOT_LAUNCHED, fix="Install OpenSSH's server.")
    try:
        socket.create_server(("", port)).close()
    except OSError as error:
        fix = "Set fabric_port to a free one."
        raise HostError(f"TCP port {port} cannot be used: {error.strerror}.", cause=_NOT_LAUNCHED, fix=fix) from error
    # Only root can make the driver's nodes.
    runner.run(["nvidia-modprobe", "--unified-memory", "--create-nvidia-device-file=0"])
    FOLDER.mkdir(mode=0o700)
    runner.must(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", UNIT, "-f", str(FOLDER / "key")])
    key = (FOLDER / "key.pub").read_text().strip()
    write("server", _SERVER.format(port=port))
    # sshd starts every command through the user's shell. Within this unit alone, nobody has one.
    shell = f"BindReadOnlyPaths=/bin/sh:{os.path.realpath(pwd.getpwnam(USER).pw_shell)}"
    settings = _settings(lifetime, "Type=exec", f"RuntimeDirectory={UNIT}", "RuntimeDirectoryMode=0700", shell)
    # Through env, since SELinux would hold it to the port of the host's own server if systemd started it.
    result = runner.run(
        ["systemd-run", f"--unit={UNIT}", *settings, "env", sshd, "-D", "-e", "-f", str(FOLDER / "server")]
    )
    if not result.ok:
        output = f"{result.output}\n{systemd.journal(runner, UNIT)}"
        raise HostError(
            "The run's SSH server did not start.",
            cause=_NOT_LAUNCHED,
            fix=f"Read `journalctl -u {UNIT}`.",
            output=output,
        )
    return key


def admit(key: str) -> None:
    write("admitted", f"restrict {key}\n")


def client(peers: Sequence[Mapping[str, Any]]) -> str:
    """Return the command that reaches these hosts, and trusts no other."""
    write("known", "".join(f"{UNIT}-{index} {peer['key']}\n" for index, peer in enumerate(peers)))
    hosts = (
        f"Host {peer['address']}\nPort {peer['port']}\nHostKeyAlias {UNIT}-{index}\n"
        for index, peer in enumerate(peers)
    )
    return f"ssh -F {write('client', ''.join(hosts) + _CLIENT)}"


def run(runner: Runner, argv: Sequence[str], environment: Mapping[str, str], timeout: int) -> Result:
    """As the same user, in a unit that ends with the server's."""
    # A file, since SELinux lets no pipe of ours reach systemd.
    output = FOLDER / "output"
    settings = _settings(
        timeout + 30, f"BindsTo={UNIT}.service", f"WorkingDirectory={FOLDER}", f"StandardOutput=append:{output}"
    )
    names = [f"--setenv={name}={value}" for name, value in {"HOME": FOLDER, **environment}.items()]
    with open(output, "x+", errors="replace") as file:
        result = runner.run(
            ["systemd-run", f"--unit={UNIT}-launcher", "--quiet", "--wait", *settings, *names, *argv], timeout=timeout
        )
        return Result(result.rc, file.read(), result.stderr)


def close(runner: Runner) -> None:
    runner.run(["systemctl", "stop", f"{UNIT}-launcher", UNIT])
    shutil.rmtree(FOLDER, ignore_errors=True)


def network_towards(runner: Runner, address: str) -> str:
    """Open MPI tries every interface unless it is told which, and hangs on those that lead nowhere."""
    try:
        target = socket.gethostbyname(address)
    except OSError as error:
        fix = "Set fabric_address to an address at which the hosts reach each other."
        raise HostError(f"This host cannot resolve {address}.", cause=_NOT_LAUNCHED, fix=fix) from error
    source = re.search(r"\bsrc (\S+)", runner.run(["ip", "-4", "route", "get", target]).stdout)
    own = re.findall(r"\binet ([\d.]+/\d+)", runner.run(["ip", "-4", "-o", "address", "show"]).stdout)
    found = [each for each in map(ipaddress.ip_interface, own) if source and str(each.ip) == source[1]]
    if not found or found[0].is_loopback:
        fix = "Set fabric_address to an address at which the hosts reach each other."
        raise HostError(f"This host has no route to its partner at {address}.", cause=_NOT_LAUNCHED, fix=fix)
    return str(found[0].network)


def write(name: str, text: str) -> Path:
    Changes(check_mode=False).write(FOLDER / name, text)
    return FOLDER / name


def _settings(seconds: int, *more: str) -> list[str]:
    # Some sites keep the devices to a group.
    groups = {
        os.stat(node).st_gid for node in ("/dev/nvidiactl", "/dev/infiniband/uverbs0") if os.path.exists(node)
    } - {0}
    settings = [
        f"User={USER}",
        f"RuntimeMaxSec={seconds}",
        "TimeoutStopSec=10",
        "LimitMEMLOCK=infinity",
        "LimitNOFILE=65536",
        *more,
    ]
    return [
        "--collect",
        *(f"--property={each}" for each in (*settings, *(f"SupplementaryGroups={gid}" for gid in groups))),
    ]
