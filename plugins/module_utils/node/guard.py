"""Runs the checks in a process that is never waited for. A hung driver holds its callers where no signal ends them."""

from __future__ import annotations

import fcntl
import multiprocessing
import os
import signal
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..checks import failed

ID = "node_check"

Checks = list[dict[str, Any]]


def within(seconds: float, lock: Path, job: Callable[[int], Checks]) -> Checks:
    """`job` gets the lock, for its programs to inherit: while one of them hangs, later runs start no more of them."""
    reader, writer = multiprocessing.Pipe(duplex=False)
    if not (pid := os.fork()):
        try:
            os.setsid()
            # Whoever reads our output waits until everyone has closed it.
            for stream in (0, 1, 2):
                os.dup2(os.open(os.devnull, os.O_RDWR), stream)
            held = os.open(lock, os.O_CREAT | os.O_RDWR, 0o600)
            fcntl.flock(held, fcntl.LOCK_EX)
            writer.send(job(held))
        except Exception:
            writer.send(_crashed(traceback.format_exc(limit=-3)))
        finally:
            os._exit(0)
    writer.close()
    with reader:
        try:
            if reader.poll(seconds):
                checks: Checks = reader.recv()
                os.waitpid(pid, 0)
                return checks
        except EOFError:
            return _crashed("Its process ended without a word.")
    with suppress(ProcessLookupError):
        os.kill(pid, signal.SIGKILL)
    fix = "A driver is probably hung. Look for NVRM, mlx5 and hung task lines in dmesg, and reboot."
    return [failed(ID, f"The checks did not end within {seconds:g} s.", cause="check_hung", fix=fix).to_dict()]


def _crashed(evidence: str) -> Checks:
    summary, fix = f"The checks broke: {evidence.splitlines()[-1]}", "Run verify.yml, and report it if that passes."
    return [failed(ID, summary, cause="check_crashed", fix=fix, evidence=evidence).to_dict()]
