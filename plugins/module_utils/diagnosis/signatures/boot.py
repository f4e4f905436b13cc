"""Faults of the boot loader."""

from __future__ import annotations

from ..signature import Signature

SIGNATURES = (
    Signature(
        "grub_config_invalid",
        "GRUB's settings have a syntax error",
        "Correct the file and line that the message names, often an unclosed quote, and run update-grub "
        "before rebooting.",
        certain=(
            "Syntax errors are detected in generated GRUB config file",
            "/etc/default/grub*: {Syntax error|EOF in backquote substitution}",
            "/etc/default/grub*: *: not found",
        ),
    ),
    Signature(
        "grub_cannot_probe",
        "GRUB cannot find the boot device",
        "Mount /boot and /dev. In a chroot or an image build, bind the real devices in.",
        certain=("grub-probe: error: {cannot find a device|failed to get canonical path|cannot find a GRUB drive}",),
    ),
)
