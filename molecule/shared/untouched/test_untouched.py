"""Check mode on the fresh host."""

FOLDERS = "/boot /etc /opt /usr /var/cache /var/lib"


def test_check_mode_changed_no_file(host):
    changed = host.check_output(f"sudo find {FOLDERS} -xdev -cnewer /run/before-check-mode")
    # Any query of rpm's database touches SQLite's shared memory.
    assert [path for path in changed.splitlines() if not path.startswith("/var/lib/rpm/rpmdb.sqlite-")] == []
