"""Opens firewalld for the length of a test. Each rule ends by itself, should the run be lost."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from pathlib import Path

from ..commands import Runner


class Opening:
    def __init__(self, runner: Runner, name: str, folder: Path = Path("/run")) -> None:
        self._runner, self._record = runner, folder / f"gpudirect-firewall-{name}"

    def allow(self, ports: str, sources: Iterable[str], seconds: int) -> None:
        """`ports` is a range of TCP ports. A rule that the user has made too is theirs, and stays."""
        self.close()
        if not self._runner.run(["systemctl", "is-active", "--quiet", "firewalld"]).ok:
            return
        active = re.findall(r"(?m)^(\S+)", self._command("--get-active-zones"))
        zones = sorted({*active, self._command("--get-default-zone").strip()})
        rules = [
            f'rule family="ipv4" source address="{source}" port port="{ports}" protocol="tcp" accept'
            for source in dict.fromkeys(sources)
        ]
        present = {zone: self._command(f"--zone={zone}", "--list-rich-rules").splitlines() for zone in zones}
        new = [(zone, rule) for zone in zones for rule in rules if rule not in present[zone]]
        self._record.write_text(json.dumps(new))
        for zone, rule in new:
            self._command(f"--zone={zone}", f"--add-rich-rule={rule}", f"--timeout={seconds}")

    def close(self) -> None:
        for zone, rule in json.loads(self._record.read_text()) if self._record.exists() else ():
            self._runner.run(["firewall-cmd", f"--zone={zone}", f"--remove-rich-rule={rule}"])
        self._record.unlink(missing_ok=True)

    def _command(self, *arguments: str) -> str:
        return self._runner.must(["firewall-cmd", *arguments]).stdout
