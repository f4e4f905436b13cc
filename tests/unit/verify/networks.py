"""Runs a part of a test in a network namespace of its own."""

import ctypes
import multiprocessing
import os
import subprocess
from pathlib import Path

CLONE_NEWUSER, CLONE_NEWNET = 0x10000000, 0x40000000


def in_own_network(script, job):
    """Return what `job()` does, after the shell `script` has made the interfaces."""
    context, user = multiprocessing.get_context("fork"), os.geteuid()
    results, sender = context.Pipe(duplex=False)

    def child():
        assert ctypes.CDLL(None).unshare(CLONE_NEWNET | (CLONE_NEWUSER if user else 0)) == 0
        if user:
            Path("/proc/self/uid_map").write_text(f"0 {user} 1")
        subprocess.run(["sh", "-ec", script], check=True)
        sender.send(job())

    process = context.Process(target=child)
    process.start()
    sender.close()
    try:
        return results.recv()
    finally:
        process.join()
