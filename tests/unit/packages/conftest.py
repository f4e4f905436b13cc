import os
import shutil

import pytest

from tests.unit.apt.conftest import key, keys, mirror, old_key  # noqa: F401
from tests.unit.packages.families import AptHost, DnfHost


@pytest.fixture
def new_host(tmp_path, monkeypatch, mirror, key):  # noqa: F811
    def make(kind):
        if not all(map(shutil.which, kind.PROGRAMS)):
            pytest.skip(f"needs {' and '.join(kind.PROGRAMS)}")
        for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
            monkeypatch.delenv(name)
        return kind(tmp_path, mirror, key, monkeypatch)

    return make


@pytest.fixture(params=[AptHost, DnfHost], ids=["apt", "dnf"])
def host(request, new_host):
    return new_host(request.param)


@pytest.fixture
def dnf(new_host):
    return new_host(DnfHost)
