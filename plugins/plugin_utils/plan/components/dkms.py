"""The dkms role: a compiler and headers for the kernel that boots next, and a key to sign its modules with."""

from __future__ import annotations

import re

from ....module_utils.survey.model import SigningKey
from ...inputs import values
from ...inputs.variables import optional
from ..context import Context, Host, Section
from ..resolution import Choice

KEY = optional("gpudirect_signing_key", values.host_path)
CERTIFICATE = optional("gpudirect_signing_certificate", values.host_path)
# Unset, a hold stays as it is, so that a run that forgets the variable does not let a kernel in.
HOLD = optional("gpudirect_hold_kernel", values.boolean)
VARIABLES = (KEY, CERTIFICATE, HOLD)

_ROLES = ("dkms", "doca_ofed", "cuda", "gdrcopy")
_NEW_KEY = SigningKey("/var/lib/dkms/mok.key", "/var/lib/dkms/mok.pub", enrolled=False)
_ENROL = (
    "run `mokutil --import {}` and choose a password; reboot; on the console choose Enroll MOK and give the "
    "password. Or turn Secure Boot off in the firmware."
)
_WITHOUT_SECURE_BOOT = (
    "This kernel loads only signed modules, although Secure Boot is not on, and no key that it trusts is at hand. "
    "Boot it without module.sig_enforce or lockdown, or boot your distribution's own kernel."
)


def plan(ctx: Context) -> Section:
    if not ctx.enabled("dkms", ctx.enabled("cuda") or ctx.rdma.ofed or ctx.enabled("gdrcopy")):
        return {"enabled": False}
    _check_key(ctx)
    key = signing_key(ctx)
    return {
        "enabled": True,
        "install": _packages(ctx),
        "signing": key and {"key": key.key, "certificate": key.certificate},
        "repositories": _hold(ctx),
    }


def _hold(ctx: Context) -> list[Section]:
    """Each kernel is a package of a new name, so it is the packages that follow the newest that are held."""
    if not ctx.settings[HOLD]:
        return [] if ctx.settings[HOLD] is None else [{"name": "kernel", "state": "absent"}]
    pins = [
        {
            "packages": [f"linux-{part}{flavor}" for part in ("image-", "headers-", "")],
            "pin": f"version {version}",
            "priority": 1001,
        }
        for flavor, version in _kernel_flavors(ctx).items()
    ]
    return [{"name": "kernel", "pins": pins}]


def _kernel_flavors(ctx: Context) -> dict[str, str]:
    """The version of each installed package, such as linux-image-generic, that follows the newest kernel."""
    return {
        match[1]: version
        for name, version in ctx.survey.software.packages.items()
        if (match := re.fullmatch(r"linux-image-([a-z][a-z0-9.-]*)", name)) and not match[1].startswith("unsigned")
    }


def _packages(ctx: Context) -> list[str]:
    tools = ctx.missing(ctx.platform.build_packages)
    if ctx.kernel is None or ctx.kernel in ctx.survey.boot.kernels_with_headers:
        return tools
    needed = [*tools, f"linux-headers-{ctx.kernel}"]
    # Headers that follow the kernel's updates, at the kernel's own version so that nothing is built for a newer one.
    followers = [f"linux-headers-{flavor}={version}" for flavor, version in _kernel_flavors(ctx).items()]
    choices = [Choice(needed[-1], needed + followers), Choice(f"{needed[-1]} alone", needed)]
    hint = "Upgrade the kernel to one whose headers the distribution still offers."
    return choices[ctx.resolutions.pick("dkms", "dkms", choices, hint)].install


def signing_key(host: Host) -> SigningKey | None:
    if _enforced(host):
        return next((key for key in _keys(host) if key.enrolled), None)
    return next(iter(_keys(host)), None) if _named(host) else None


def _enforced(host: Host) -> bool:
    # An image boots on other firmware than its builder's.
    return host.survey.secure_boot.signatures_enforced and not host.hardware.image


def _named(host: Host) -> bool:
    return host.settings.named(KEY) or host.settings.named(CERTIFICATE)


def _keys(host: Host) -> list[SigningKey]:
    named = (host.settings[KEY], host.settings[CERTIFICATE])
    return [key for key in host.survey.secure_boot.keys if not _named(host) or (key.key, key.certificate) == named]


def _check_key(ctx: Context) -> None:
    if _named(ctx) and not _keys(ctx):
        message = f"{KEY.name} and {CERTIFICATE.name} must both name files that exist on the host."
        ctx.findings.block("signing_key_missing", message, *_ROLES)
    elif _enforced(ctx) and not signing_key(ctx):
        if ctx.survey.secure_boot.enabled:
            ctx.findings.block("secure_boot_no_key", _how_to_enrol(ctx), *_ROLES)
        else:
            ctx.findings.block("signatures_enforced", _WITHOUT_SECURE_BOOT, *_ROLES)


def _how_to_enrol(ctx: Context) -> str:
    problem = "Secure Boot is on, and no enrolled key is at hand, so the GPU and NIC modules would be rejected."
    if ctx.hardware.vgpu and ctx.survey.system.azure:
        return f"{problem} Azure's GRID driver needs Secure Boot and vTPM off: turn them off in the VM's settings."
    if keys := _keys(ctx):
        return f"{problem} On the host, {_ENROL.format(keys[0].certificate)}"
    make = (
        "mkdir -p /var/lib/dkms && openssl req -new -x509 -newkey rsa:2048 -nodes -days 36500 -subj /CN=DKMS "
        f"-outform DER -keyout {_NEW_KEY.key} -out {_NEW_KEY.certificate}"
    )
    return (
        f"{problem} If you have one, set {KEY.name} and {CERTIFICATE.name}. Otherwise, on the host, run `{make}`; "
        + _ENROL.format(_NEW_KEY.certificate)
    )
