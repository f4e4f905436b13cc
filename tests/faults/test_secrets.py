"""A marker in every variable that can hold a secret, and a search of all that a run writes."""

import gzip
from base64 import b64encode
from urllib.parse import urlsplit

from tests.faults.looking import PENDING, read, write
from tests.faults.test_downloads import serving
from tests.lab import archive
from tests.lab.standins import doca, nvidia

MARKER = "hunter2marker"
# The pattern must not find itself in sudo's log.
SEARCH = """
find /etc /home /root /run /tmp /usr/local /var -xdev -type f {} -print0 | xargs -0 grep -ls 'hunter2[m]arker' || true
"""


class StandInGate(archive.QuietHandler):
    """A proxy that wants a password, before a mirror that wants another."""

    def send_head(self):
        url = urlsplit(self.path)
        self.path = url.path
        private = url.hostname == "private.lab"
        for status, header, user in ((407, "Proxy-", "proxy"), (401, "", "bob"))[: 1 + private]:
            if self.headers[f"{header}Authorization"] != f"Basic {b64encode(f'{user}:{MARKER}'.encode()).decode()}":
                self.send_response(status)
                self.send_header(f"{header or 'WWW-'}Authenticate", 'Basic realm="lab"')
                self.send_header("Content-Length", "0")
                return self.end_headers()
        return super().send_head()


def test_no_secret_reaches_a_terminal_a_report_or_a_readable_file(create, site, tmp_path):
    host = create()
    mirror = f"http://bob:{MARKER}@private.lab"
    with serving(StandInGate) as gate:
        variables = {
            "gpudirect_proxy": f"http://proxy:{MARKER}@mirror.lab:{gate.server_port}",
            "gpudirect_mirror": mirror,
            "cuda_repo_url": f"{mirror}/{nvidia.BASE}/repos",
            "cuda_repo_key_url": f"{mirror}/{nvidia.BASE}/repos/ubuntu2404/x86_64/3bf863cc.pub?token={MARKER}",
            "doca_ofed_repo_url": f"{mirror}/{doca.BASE}/3.2.3/ubuntu24.04/x86_64",
            "doca_ofed_repo_key_urls": [f"{mirror}/{doca.BASE}/3.2.3/ubuntu24.04/x86_64/doca_keyring.gpg"],
            "gdrcopy_archive": f"{mirror}/github.com/NVIDIA/gdrcopy/archive/refs/tags/v2.5.2.tar.gz?t={MARKER}",
            "bluefield_image": f"{mirror}/image.bfb?sig={MARKER}",
            "gpudirect_reboot": "never",
        }
        # From a file, as a vault's would be: Ansible itself repeats its command line at this verbosity.
        secrets = tmp_path / "secrets.yml"
        secrets.write_text(str(variables))
        options = ("-vvvv", "--diff", "-e", f"@{secrets}")
        runs = [site(host, *options, playbook="playbooks/plan.yml")]
        secrets.write_text(str(variables | {"dpdk_gpudev_archive": f"{mirror}/gone.tar.gz?t={MARKER}"}))
        runs.append(site(host, *options))
        secrets.write_text(str(variables))
        assert "private.lab/gone.tar.gz" in runs[-1].report["reason"]
        runs.append(site(host, *options))
        assert runs[-1].outcome == PENDING
        assert all(MARKER not in (tmp_path / f"report.{kind}").read_text() for kind in ("json", "html"))
    holders = sorted(read(host, SEARCH.format("")).split())
    assert holders == [f"/etc/apt/auth.conf.d/gpudirect-{name}.conf" for name in ("cuda", "doca")]
    assert read(host, SEARCH.format("-perm -o=r")) == ""
    write(host, "/var/log/nvidia-installer.log", f"curl {mirror}/a\nKBUILD_SIGN_PIN={MARKER}")
    runs += [site(host, *options, playbook=f"playbooks/{name}.yml") for name in ("capture", "verify", "remove")]
    assert [number for number, run in enumerate(runs) if MARKER in run.output] == []
    written = [path for path in tmp_path.iterdir() if path != secrets]
    contents = {
        path.name: gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes() for path in written
    }
    assert {f"{host.name}.plan.json", f"{host.name}.capture.tar.gz"} <= contents.keys()
    assert [name for name, content in contents.items() if MARKER.encode() in content] == []
    assert read(host, "ls /etc/apt/auth.conf.d") == ""
