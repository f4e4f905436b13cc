"""Messages that several programs each put their own way."""

from __future__ import annotations


def refused(module: str, error: str) -> str:
    """The kernel's refusal of a module, as modprobe, insmod, systemd and BusyBox report it."""
    verbs = "could not insert|Failed to insert|can't insert|Error inserting"
    return f"{{{verbs}}} {{|module }}*{module}*{{| (*)}}: {{|-1 }}{error}"


def cuda_error(number: str) -> str:
    return f"{{CUDA error |CUDA error: |CUDA failure |cuda runtime error (|cuInit: |cuInit failed: }}{number}"
