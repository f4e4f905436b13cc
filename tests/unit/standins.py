"""Stand-ins that the unit tests share."""

import os
import subprocess
from pathlib import Path

from ansible_collections.gpudirect.rdma.plugins.module_utils.commands import Runner


class _StandInModule:
    """The part of AnsibleModule that Runner uses. It really runs the program."""

    def run_command(self, argv, environ_update, cwd, data, before_communicate_callback, **_options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        with subprocess.Popen(argv, env={**os.environ, **environ_update}, cwd=cwd, bufsize=0, **pipes) as process:
            if before_communicate_callback:
                before_communicate_callback(process)
            streams = process.communicate(data.encode() if isinstance(data, str) else data)
        return process.returncode, *(stream.decode(errors="replace") for stream in streams)


def runner():
    """A real Runner. To give it stand-in programs, put their folder first on PATH beforehand."""
    return Runner(_StandInModule())


def write_program(folder, name, script):
    """Write a stand-in program in shell."""
    path = Path(folder) / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return path
