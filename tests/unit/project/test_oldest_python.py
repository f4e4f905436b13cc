"""Host code on a real Python 3.9. The scenario `default` also sets up its whole host with that Python."""

import subprocess
from pathlib import Path

import ansible

from tests.cluster.tools import oldest_python

ROOT = Path(__file__).parents[3]
SCRIPT = "import sys; [__import__(name) for name in sys.argv[1:]]; print(*sys.version_info[:2], len(sys.argv) - 1)"


def test_every_file_that_runs_on_a_host_imports(tmp_path):
    (tmp_path / "ansible").symlink_to(Path(ansible.__file__).parent)
    files = [*ROOT.glob("plugins/module*/**/*.py"), *ROOT.glob("roles/*/files/*.py")]
    names = [".".join(["ansible_collections.gpudirect.rdma", *path.relative_to(ROOT).parts])[:-3] for path in files]
    argv = [oldest_python() / "bin/python3.9", "-B", "-c", SCRIPT, *names]
    shown = subprocess.check_output(argv, env={"PYTHONPATH": f"{tmp_path}:{ROOT / 'collections'}"}, text=True)
    assert shown.split() == ["3", "9", str(len(files))]
