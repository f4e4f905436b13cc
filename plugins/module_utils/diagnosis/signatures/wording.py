"""Messages that several programs each put their own way."""

from __future__ import annotations


def refused(module: str, error: str) -> str:
    """The kernel's refusal of a module, as modprobe, insmod, systemd and BusyBox report it."""
    verbs = "could not insert|Failed to insert|can't insert|Error inserting"
    return f"{{{verbs}}} {{|module }}*{module}*{{| (*)}}: {{|-1 }}{error}"


def cuda_error(number: str) -> str:
    return f"{{CUDA error |CUDA error: |CUDA failure |cuda runtime error (|cuInit: |cuInit failed: }}{number}"


def xid(*numbers: int) -> str:
    """An Xid as the driver logs it for a GPU, a MIG instance or a clean-up, and as the device plugin repeats it."""
    forms = "Xid (*): |Xid (* GPU-I:*): |Xid (* GPU-I:* GPU-CI:*): |NVRM: Xid |previous Xid |XidCriticalError: Xid="
    return f"{{{forms}}}{{{'|'.join(map(str, numbers))}}}"
