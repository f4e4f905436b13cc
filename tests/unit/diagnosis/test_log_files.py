import bz2
import gzip
import lzma
import os
import subprocess
from pathlib import Path

import pytest
from ansible.errors import AnsibleFilterError
from ansible_collections.gpudirect.rdma.plugins.filter.diagnose import diagnose
from ansible_collections.gpudirect.rdma.plugins.module_utils.errors import HostError
from ansible_collections.gpudirect.rdma.plugins.plugin_utils.logfile import read_log

ROOT = Path(__file__).parents[3]
LOG = b"\xff{{ 6 * 7 }} NVRM: GPU 0000:3b:00.0 is already bound to nouveau.\n"


@pytest.mark.parametrize("pack", [bytes, gzip.compress, lzma.compress, bz2.compress, lambda log: bz2.compress(log, 1)])
def test_a_log_is_read_whatever_its_name(tmp_path, pack):
    (tmp_path / "log").write_bytes(pack(LOG))
    assert read_log(tmp_path / "log", limit=len(LOG)) == LOG


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (None, "No such file"),
        (b" \n", "is empty"),
        (gzip.compress(LOG)[:-9], "ended before"),
        (b"PK\x03\x04 anything", "zip archive"),
        (b"\x04\x22\x4d\x18 anything", "lz4"),
        (b"7z\xbc\xaf\x27\x1c anything", "7z archive"),
        (gzip.compress(lzma.compress(LOG)), "compressed twice"),
        (b"LPKSHHRH\x01\0\0\0\x1c\0\0\0\x01 anything", "journalctl"),
        (b"Rar!" + bytes(range(256)), "not text"),
        (gzip.compress(b"x" * 1_000_001), "limit of 1 MB"),
    ],
    ids=[
        "absent",
        "empty",
        "cut short",
        "zip",
        "lz4",
        "7z",
        "twice",
        "journal",
        "any other",
        "too large once unpacked",
    ],
)
def test_a_file_that_cannot_be_searched_is_refused(tmp_path, content, problem):
    if content is not None:
        (tmp_path / "log").write_bytes(content)
    with pytest.raises(HostError, match=problem):
        read_log(tmp_path / "log", limit=1_000_000)


def test_the_filter_takes_lines_too():
    (finding,) = diagnose(["NVRM: installed in this system is not", "NVRM: supported by open"])
    assert finding["cause"] == "open_module_on_pre_turing_gpu"
    assert diagnose("") == []


@pytest.mark.parametrize("value", [None, 7, {"stdout": "text"}, [1]])
def test_the_filter_refuses_what_is_not_a_log(value):
    with pytest.raises(AnsibleFilterError, match="text or a list of lines"):
        diagnose(value)


def test_the_playbook_reads_from_the_current_folder_and_shows_text_as_it_is(tmp_path):
    (tmp_path / "dmesg.txt").write_bytes(LOG)
    shown = subprocess.check_output(
        ["ansible-playbook", ROOT / "playbooks/diagnose.yml", "-e", "gpudirect_log=dmesg.txt"],
        cwd=tmp_path,
        env={**os.environ, "ANSIBLE_COLLECTIONS_PATH": str(ROOT / "collections")},
        stdin=subprocess.DEVNULL,
        text=True,
    )
    assert "1. gpu_bound_to_other_driver: Another driver holds the GPU" in shown
    assert "{{ 6 * 7 }} NVRM" in shown
