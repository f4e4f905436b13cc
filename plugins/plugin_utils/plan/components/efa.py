"""The efa role: AWS's installer, for an image that lacks it. It brings the driver, libfabric, NCCL's plugin and MPI."""

from __future__ import annotations

from ....module_utils.base import version_order
from ....module_utils.hardware import ec2
from ....module_utils.model.rail_kinds import EFA, efas_among
from ....module_utils.packages import efa_installer
from ...inputs import expectations, values
from ...inputs.variables import Variable, optional, switch
from ..component import Component, Version
from ..context import PROXY, Context
from ..resolution import Choice
from ..section import Download, Section, change
from ..stack import efa
from ..stack.efa import ROLE, VERSION

_AWS = "https://efa-installer.amazonaws.com"
URL = optional("efa_url", values.base_url).described(
    "The folder that holds the installer's archive, its C(.sig) and C(aws-efa-installer.key). Unset, AWS's own."
)
# As the EC2 User Guide gives it, in "Get started with EFA and NCCL".
FINGERPRINTS: Variable[tuple[str, ...]] = Variable(
    "efa_key_fingerprints", values.list_of(values.fingerprint), ("4E9091BCBB97A96B26B15E59A05480B1DD2D3CCC",)
).described("The keys that may sign the installer.")


class Efa(Section, total=False):
    # The release of the installer that is to run, if any.
    installer: str | None


def plan(ctx: Context) -> Efa:
    _warn_of_too_few(ctx)
    if not efa.is_enabled(ctx):
        return {"enabled": False}
    had, due = ctx.survey.software.efa.installer, efa.installer_is_due(ctx)
    section = Efa(enabled=True, installer=None, install=[], builds=[], steps={"installer": []})
    section["named"] = {"efa": ctx.settings[VERSION]} if ctx.settings.named(VERSION) else {}
    if had and section["named"] and version_order.compare(had, ctx.settings[VERSION]) > 0:
        message = (
            f"{VERSION.name} is {ctx.settings[VERSION]}, and this host has AWS's EFA installer {had}, which cannot go "
            f"back to an earlier release. Leave {VERSION.name} unset, or run that release's `efa_installer.sh "
            "--uninstall` first."
        )
        ctx.findings.block("efa_cannot_downgrade", message, ROLE)
    if due:
        return section | _installation(ctx, had, efa.release(ctx))
    if not had:
        message = (
            "The EFAs work without AWS's installer, so it is not run. Jobs must bring libfabric and aws-ofi-nccl, or "
            f"NCCL uses TCP. To get those and {EFA.peer_module}, set {switch(ROLE).name}=true."
        )
        ctx.findings.warn("efa_installer_not_run", message, ROLE)
    shown = {"EFA": f"AWS's installer {change(had, had, moves=False)}"} if had else {}
    return section | {"shown": shown, "reboot_reasons": _reboot_reasons(ctx)}


def _installation(ctx: Context, had: str | None, version: str) -> Efa:
    if ctx.survey.live and not ctx.survey.system.systemd_running:
        message = (
            "AWS's EFA installer loads its module into the running kernel, so it cannot run in a chroot or a "
            f"container. Build the image on an EC2 instance, or set {switch(ROLE).name}=false."
        )
        ctx.findings.block("efa_needs_booted_host", message, ROLE)
    install = ctx.missing(ctx.family.packages.needed_by(ctx, ROLE))
    remove = [name for name in ctx.family.packages.needed_by(ctx, "efa_rivals") if ctx.survey.software.has(name)]
    if install or remove:
        choice = Choice("what AWS's EFA installer needs", install, remove)
        ctx.resolutions.pick(ROLE, ROLE, [choice], "Check the host's package sources.")
    step = efa_installer.EfaInstaller(version, list(ctx.settings[FINGERPRINTS]), ctx.settings[PROXY])
    return {
        "installer": version,
        "install": install,
        "remove": remove,
        "downloads": _downloads(ctx, version),
        "builds": [f"the EFA's kernel modules (AWS's installer {version})"],
        # It unloads the EFAs' driver, and replaces the verbs libraries.
        "replaces": "the EFA's driver" if ctx.gpus_in_service else None,
        "steps": {"installer": [step]},
        "shown": {"EFA": f"AWS's installer {change(had, version, moves=True)}"},
    }


def _downloads(ctx: Context, version: str) -> list[Download]:
    base, name = (ctx.settings[URL] or ctx.mirrored(_AWS)).rstrip("/"), f"aws-efa-installer-{version}.tar.gz"
    places = {
        name: efa_installer.ARCHIVE,
        f"{name}.sig": efa_installer.SIGNATURE,
        "aws-efa-installer.key": efa_installer.KEY,
    }
    hint = f"Check {VERSION.name}, {URL.name}, the mirror and {PROXY.name}."
    return [
        Download(url=f"{base}/{file}", file=None, dest=dest, checksum=None, hint=hint) for file, dest in places.items()
    ]


def _reboot_reasons(ctx: Context) -> list[str]:
    """The installer cannot unload a module that is in use. An image that others made is not rebooted unasked."""
    loaded, on_disk = ctx.survey.modules.loaded.get("efa"), ctx.survey.modules.on_disk.get("efa")
    ours = efa.is_asked(ctx) or ctx.settled(ROLE, "installer")
    stale = ours and loaded and on_disk and not loaded.is_build_of(on_disk)
    return ["the loaded efa is not the one on disk"] if stale else []


def _warn_of_too_few(ctx: Context) -> None:
    count, stated = len(efas_among(ctx.survey.nics)), expectations.plan(ctx.settings)
    message = ec2.too_few_efas(ctx.survey.system.instance_type, count, stated["rails"], stated["rdma_devices"])
    # With none at all, the warning no_rdma_nic says so.
    if message and count and not ctx.hardware.image:
        ctx.findings.warn("too_few_efas", message)


COMPONENT = Component(
    plan,
    (VERSION, URL, FINGERPRINTS),
    unset="Unset, it does where the rails are EFAs, and runs AWS's installer unless the host works without it and "
    "gets no NCCL from this collection. V(true) runs it on any such host that lacks NCCL's plugin.",
    needs=("dkms", "rdma_core"),
    version=Version("efa", VERSION),
)
