"""What dpkg says is on the host."""

from __future__ import annotations

from dataclasses import dataclass

from .status import package_names
from .system import Apt

_FIELDS = (
    *("Version", "Config-Version", "Installed-Size", "db:Status-Want", "db:Status-Status", "db:Status-Eflag"),
    *("Pre-Depends", "Depends", "Provides", "Essential", "Protected"),
)
# A value may hold tabs and newlines.
_END_OF_FIELD, _END_OF_PACKAGE = "\x1f", "\x1e"


@dataclass(frozen=True)
class Package:
    version: str
    size: int = 0
    held: bool = False
    essential: bool = False
    # dpkg has nothing left to do for it.
    finished: bool = True
    # Some version of it was once fully installed.
    was_configured: bool = True
    depends: tuple[str, ...] = ()
    provides: tuple[str, ...] = ()


def query(apt: Apt, *fields: str) -> dict[str, list[str]]:
    """Return each package's fields under the name that apt uses, which has an architecture only if it is foreign."""
    native = ("all", "", apt.read("apt-config", "dump", "--format=%v%n", "APT::Architecture").strip())
    template = _END_OF_FIELD.join(f"${{{field}}}" for field in ("Package", "Architecture", *fields)) + _END_OF_PACKAGE
    argv = ["dpkg-query", f"--admindir={apt.paths.status.parent}", "--show", f"--showformat={template}"]
    rows = (row.split(_END_OF_FIELD) for row in apt.runner.must(argv).stdout.split(_END_OF_PACKAGE)[:-1])
    return {name if architecture in native else f"{name}:{architecture}": rest for name, architecture, *rest in rows}


def installed(apt: Apt) -> dict[str, Package]:
    packages = {}
    for name, row in query(apt, *_FIELDS).items():
        version, configured, size, want, status, flag, pre_depends, depends, provides, *vital = row
        if status not in ("not-installed", "config-files"):
            packages[name] = Package(
                version,
                size=int(size) * 1024 if size.isdigit() else 0,
                held=want == "hold",
                essential="yes" in vital,
                finished=(status, flag) == ("installed", "ok"),
                was_configured=bool(configured) or status == "installed" or status.startswith("triggers"),
                depends=package_names(f"{pre_depends},{depends}"),
                provides=package_names(provides),
            )
    return packages


def interrupted(apt: Apt, packages: dict[str, Package]) -> bool:
    journal = any(path.name.isdigit() for path in (apt.paths.status.parent / "updates").glob("*"))
    return journal or not all(package.finished for package in packages.values())
