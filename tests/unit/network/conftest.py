import os

import pytest

from tests.lab.standins.repository import text
from tests.unit.network.hosts import UNPACKED


@pytest.fixture
def real(monkeypatch):
    """Puts the network's real programs on PATH."""
    if not UNPACKED.is_dir():
        pytest.skip("`make programs` has not unpacked the network's programs")
    folders = [UNPACKED / name for name in ("usr/bin", "usr/sbin", "bin", "sbin")]
    monkeypatch.setenv("PATH", os.pathsep.join([*map(str, folders), os.environ["PATH"], "/usr/sbin"]))
    libraries = (folder for pattern in ("lib/*-gnu", "usr/lib/*-gnu") for folder in UNPACKED.glob(pattern))
    monkeypatch.setenv("LD_LIBRARY_PATH", os.pathsep.join(map(str, libraries)))


@pytest.fixture
def programs(tmp_path, monkeypatch):
    """A folder for stand-ins, first on PATH."""
    (tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    return tmp_path / "bin"


@pytest.fixture
def mstflint(tmp_path, programs, monkeypatch):
    monkeypatch.setenv("STAND_IN_ROOT", str(tmp_path))
    for name in ("mstconfig", "mstflint", "mstprivhost"):
        (programs / name).write_text(text("userspace/mft.py"))
        (programs / name).chmod(0o755)
