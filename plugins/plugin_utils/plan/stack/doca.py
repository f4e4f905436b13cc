"""Chooses the release of DOCA."""

from __future__ import annotations

import re
from typing import Any

from ....module_utils.versions import DOCA_PROFILES as _PROFILES
from ...inputs import values
from ...inputs.variables import Variable
from ..context import KEEP, Host
from ..platforms.vendor import DOCA_URL as URL


def _read_version(value: Any) -> str:
    numbers = values.version("3.2.3")(value)
    if len(numbers) != 3:
        raise values.BadValueError("is not a whole DOCA version such as 3.2.3")
    return values.dotted(numbers)


VERSION = Variable("doca_ofed_version", _read_version, "3.2.3")
PROFILE = Variable("doca_ofed_profile", values.choice(*_PROFILES), "doca-ofed")


def offered(host: Host) -> bool:
    return bool(host.platform.doca_folder or host.settings[URL])


def version(host: Host) -> str:
    kept = host.settings[KEEP] and not host.settings.named(VERSION) and _installed_release(host)
    return kept or (not host.settings.named(VERSION) and host.platform.first_doca) or host.settings[VERSION]


def replaced_release(host: Host) -> str | None:
    """The installed release, if another is to take its place."""
    # A repository that the user names holds whichever version it holds.
    any_version = host.settings.named(URL) and not host.settings.named(VERSION)
    installed = _installed_release(host)
    return None if any_version or installed == version(host) else installed


def _installed_release(host: Host) -> str | None:
    packages = host.survey.software.packages
    found = next((packages[name] for name in (host.settings[PROFILE], *_PROFILES) if name in packages), "")
    return next(iter(re.findall(r"\d+\.\d+\.\d+", found)), None)
