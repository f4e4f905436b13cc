"""The documentation is in modules/nic_firmware.py."""

from __future__ import annotations

from ..plugin_utils.host_step import HostStep


class ActionModule(HostStep):
    pass
