"""The doca_ofed role: NVIDIA's RDMA stack, which nvidia-peermem is built against."""

from __future__ import annotations

from typing import Any

from ....module_utils.survey.boot import version_key
from ...inputs import values
from ...inputs.variables import Variable, optional
from ..context import KEEP, Context, Host, Section
from ..resolution import Choice
from ..stack import storage

_ROLE = "doca_ofed"
_BASE = "https://linux.mellanox.com/public/repo/doca"
_PROFILES = ("doca-ofed", "doca-networking", "doca-all")
DKMS_NAME = "mlnx-ofed-kernel"


def _read_version(value: Any) -> str:
    numbers = values.version("3.2.3")(value)
    if len(numbers) != 3:
        raise values.BadValueError("is not a whole DOCA version such as 3.2.3")
    return values.dotted(numbers)


VERSION = Variable("doca_ofed_version", _read_version, "3.2.3")
PROFILE = Variable("doca_ofed_profile", values.choice(*_PROFILES), "doca-ofed")
URL = optional("doca_ofed_repo_url", values.base_url)
KEY_URLS = optional("doca_ofed_repo_key_urls", values.list_of(values.url))
# The key of 2026, and the one before it. Reports differ on which releases were signed again.
FINGERPRINTS: Variable[tuple[str, ...]] = Variable(
    "doca_ofed_repo_key_fingerprints",
    values.list_of(values.fingerprint),
    ("70454E6BF5D9C2D3B78709E8DC726C5E41B9CC50", "CAE649B3B3929F8470D4D33BA024F6F0E6D6A281"),
)
VARIABLES = (VERSION, PROFILE, URL, KEY_URLS, FINGERPRINTS, *storage.VARIABLES)


def offered(host: Host) -> bool:
    return bool(host.platform.doca_folder or host.settings[URL])


def version(host: Host) -> str:
    kept = host.settings[KEEP] and not host.settings.named(VERSION) and _installed_release(host)
    return kept or host.settings[VERSION]


def replaced_release(host: Host) -> str | None:
    """The installed release, if another is to take its place."""
    # A repository that the user names holds whichever version it holds.
    any_version = host.settings.named(URL) and not host.settings.named(VERSION)
    installed = _installed_release(host)
    return None if any_version or installed == version(host) else installed


def _installed_release(host: Host) -> str | None:
    packages = host.survey.software.packages
    found = next((packages[name] for name in (host.settings[PROFILE], *_PROFILES) if name in packages), None)
    return values.dotted(version_key(found)[:3]) if found else None


def plan(ctx: Context) -> Section:
    profile, software = ctx.settings[PROFILE], ctx.survey.software
    section = {"enabled": ctx.rdma.ofed, "version": version(ctx), "profile": profile, "storage_modules": []}
    if not ctx.rdma.ofed:
        return section
    if not offered(ctx):
        message = f"DOCA's repository for {ctx.platform.name} has no address that we know. Set {URL.name}."
        ctx.findings.block("doca_repository_unknown", message, _ROLE)
        return section
    has_work = not software.has(profile) or software.unfinished_packages or replaced_release(ctx)
    if not software.has(f"{DKMS_NAME}-dkms") or replaced_release(ctx):
        storage.check(ctx)
    modules = storage.modules(ctx)
    install = ctx.missing(f"{name}-dkms" for name in modules)
    if has_work:
        # Naming what is installed moves it to this repository's version, downwards too.
        install = [profile, *ctx.missing(["dkms"]), *(f"{name}-dkms" for name in modules)]
        install += [name for name in (f"{DKMS_NAME}-dkms", "mft") if software.has(name)]
    if install:
        hint = f"Check {VERSION.name}, {PROFILE.name} and {URL.name}."
        ctx.resolutions.pick(_ROLE, _ROLE, [Choice(install[0], install)], hint)
    return {
        **section,
        "install": install,
        "repositories": [_repository(ctx)],
        "dkms": {"name": [DKMS_NAME], "state": "rebuilt" if _untrusted(ctx) else "installed"},
        "storage_modules": modules,
        "builds": ["the OFED kernel modules"] if install or not ctx.survey.modules.peer_memory_api else [],
    }


def _untrusted(ctx: Context) -> bool:
    on_disk = ctx.survey.modules.on_disk
    return any(on_disk[name].trusted is False for name in ("ib_core", "mlx5_core") if name in on_disk)


def _repository(ctx: Context) -> dict[str, Any]:
    own = ctx.mirrored(f"{_BASE}/{version(ctx)}/{ctx.platform.doca_folder}/{ctx.cpu.doca_folder}")
    url = (ctx.settings[URL] or own).rstrip("/")
    named_keys = ctx.settings[KEY_URLS]
    older_key = f"{url}/GPG-KEY-Mellanox.pub" if ctx.settings[URL] else ctx.mirrored(f"{_BASE}/GPG-KEY-Mellanox.pub")
    return {
        "name": "doca",
        "url": f"{url}/",
        "suite": "./",
        "key_urls": list(named_keys) if named_keys else [f"{url}/doca_keyring.gpg", older_key],
        "fingerprints": list(ctx.settings[FINGERPRINTS]),
        "pins": [
            # DOCA ships a dkms of its own, which must not replace the one that the GPU driver is built with.
            {"packages": ["dkms"], "pin": "repository", "priority": -1},
            # Above CUDA's, whose mft does not match kernel-mft-dkms, and high enough to downgrade.
            {"packages": ["*"], "pin": "repository", "priority": 1001},
        ],
        "supersedes": [f"{_BASE}/"],
        "hint": f"Check {VERSION.name}, {URL.name}, {KEY_URLS.name} and {FINGERPRINTS.name}.",
    }
