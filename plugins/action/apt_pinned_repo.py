"""The documentation is in modules/apt_pinned_repo.py."""

from __future__ import annotations

from ..plugin_utils.host_step import HostStep


class ActionModule(HostStep):
    gets_secrets = True
