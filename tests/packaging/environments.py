"""Virtual environments for tools whose versions clash with those of .venv. They are kept between runs."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

CACHE = Path.home() / ".cache/gpudirect-rdma/environments"

# Each requirement with the Pythons that can run it, best first.
OLDEST = ("ansible-core==2.16.20", ("3.10", "3.11", "3.12"))
NEWEST = ("ansible-core==2.22.0", ("3.14", "3.13"))
IMPORTER = ("galaxy-importer==0.4.44", ("3.11", "3.12", "3.13"))


def run(*argv, check=True, **options):
    """Return all that a program printed. Unless `check` is false, it must succeed."""
    done = subprocess.run(
        argv, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options
    )
    if check and done.returncode:
        pytest.fail(f"{' '.join(map(str, argv))} exited with {done.returncode}:\n{done.stdout}", pytrace=False)
    return done


def programs(requirement, versions):
    """Return the bin folder of an environment that holds the requirement."""
    folder = CACHE / requirement.replace("==", "-")
    if not (folder / "complete").exists():
        python = next((path for version in versions for path in _pythons(version)), None)
        if python is None:
            pytest.skip(f"{requirement} needs Python {' or '.join(versions)}, on PATH or in pyenv")
        run(python, "-m", "venv", "--clear", folder)
        run(folder / "bin/pip", "install", requirement)
        (folder / "complete").touch()
    return folder / "bin"


def _pythons(version):
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    for path in (*pyenv.glob(f"versions/{version}.*/bin/python"), shutil.which(f"python{version}")):
        # A pyenv shim may lead nowhere, and Debian's Python may lack its venv package.
        if path and run(path, "-c", "import ensurepip", check=False).returncode == 0:
            yield path


def isolated(bin_folder, home, **variables):
    """The environment of a user who has this Ansible, and neither our settings nor a collection."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("ANSIBLE_", "PYTHON"))}
    ours = {"PATH": f"{bin_folder}:{os.environ['PATH']}", "HOME": home, "LC_ALL": "C.UTF-8", **variables}
    return kept | {name: str(value) for name, value in ours.items()}
