"""The documentation is in modules/source_build.py."""

from __future__ import annotations

from ..plugin_utils.host_step import HostStep


class ActionModule(HostStep):
    pass
