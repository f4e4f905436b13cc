"""The last release's own files, from git."""

import subprocess
from pathlib import Path

RELEASE = "5d7cd45"


def check_out(folder):
    folder.mkdir()
    archive = subprocess.check_output(["git", "archive", RELEASE], cwd=Path(__file__).parents[3])
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    return folder
