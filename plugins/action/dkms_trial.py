"""Runs the module with the secrets that the plan hides. The documentation is in modules/dkms_trial.py."""

from __future__ import annotations

from ..plugin_utils.revealing import RevealingAction


class ActionModule(RevealingAction):
    pass
