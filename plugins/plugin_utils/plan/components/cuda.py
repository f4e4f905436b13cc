"""The cuda role: the chosen driver and toolkit, and what must load and start at every boot."""

from __future__ import annotations

from ....module_utils.survey.model import Survey
from ...inputs.values import dotted
from ...inputs.variables import Settings
from ..component import NODE_FEATURES, Component, Edits, role_file
from ..context import Context
from ..platforms import vendor
from ..section import DkmsModule, File, Section, Wants
from ..stack import driver, grace, nvswitch, toolkit, vgpu

_ROLE = "cuda"
# Each file that is written whole, with its source in the role.
_FILES = {
    "/etc/profile.d/gpudirect-cuda.sh": "profile",
    # Sorts before the files of NVIDIA's packages, so that the planned toolkit wins over others beside it.
    "/etc/ld.so.conf.d/000-gpudirect-cuda.conf": "ld.so.conf",
    "/etc/systemd/system/nvidia-persistenced.service.d/gpudirect.conf": "persistenced.conf",
    "/etc/systemd/system/openibd.service.d/gpudirect-peermem.conf": "openibd.conf",
    # Tells Kubernetes that this node has its own GPU driver.
    f"{NODE_FEATURES}/gpudirect-gpu": "node-feature",
}
_TOKEN = "/etc/nvidia/ClientConfigToken/gpudirect.tok"
_GRIDD, _IMEX = "/etc/nvidia/gridd.conf", "/etc/nvidia-imex/nodes_config.cfg"


class Cuda(Section, total=False):
    version: str
    home: str
    reason: str
    replaces_driver: bool
    dkms: DkmsModule
    alternative: str | None
    modules: list[str]
    services: list[str]
    fabric: nvswitch.Fabric
    vgpu: vgpu.Guest | None


def plan(ctx: Context) -> Cuda:
    fabric, guest, drivers = nvswitch.plan(ctx), vgpu.plan(ctx, ctx.driver), ctx.family.drivers
    chosen = ctx.toolkit
    section = Cuda(
        enabled=ctx.enabled(_ROLE),
        version=dotted(chosen.version),
        home=chosen.home,
        reason=chosen.reason,
        fabric=fabric,
        named=driver.named(ctx) | toolkit.named(ctx),
    )
    if not section["enabled"]:
        return section
    peermem = ctx.rdma.path == "peermem"
    if peermem:
        # The driver's build looks for OFED's symbols; without them it quietly makes a peermem that never loads.
        ctx.require(_ROLE, "doca_ofed", ctx.survey.modules.peer_memory_api, f"OFED built for kernel {ctx.kernel}")
    new_guest, rebuild = bool(guest and guest["install"]), _needs_rebuild(ctx)
    driver_due = not drivers.in_place(ctx, ctx.driver) or new_guest
    install = drivers.wanted(ctx, ctx.driver) if driver_due or ctx.survey.software.unfinished_packages else []
    alternative = drivers.alternative(ctx, ctx.driver)
    section |= {
        "repositories": [*ctx.family.repositories.cuda(ctx, chosen.version), drivers.repository(ctx, ctx.driver)],
        "install": install + toolkit.to_install(ctx, chosen),
        "remove": drivers.unwanted(ctx, ctx.driver),
        "replaces_driver": drivers.replaces_installed(ctx, ctx.driver) or new_guest,
        "dkms": {
            "name": drivers.dkms_names(ctx, ctx.driver),
            "state": "rebuilt" if rebuild else "installed",
            "after": [ctx.family.ofed] if peermem else [],
        },
        "builds": ["the NVIDIA kernel modules"] if driver_due or rebuild else [],
        "downloads": [str(guest["installer"])] if guest and guest["download"] else [],
        "alternative": alternative,
        "repairs": ["the driver's flavour"] * bool(alternative) + _deferred_reload(ctx),
        "modules": ["nvidia", "nvidia-uvm", *(["nvidia-peermem"] if peermem else []), *fabric["modules"]],
        "services": ["nvidia-gridd"] if guest else ["nvidia-persistenced", *fabric["services"]],
        "vgpu": guest,
        "arguments": grace.kernel_arguments(ctx),
    }
    return section | {"wants": _wants(ctx, section)}


def _deferred_reload(ctx: Context) -> list[str]:
    """The role's last task makes up for it."""
    containers = ctx.survey.containers
    if containers.exposed:
        message = (
            f"systemd has not been reloaded, since that would take the GPUs from {', '.join(containers.exposed[:3])}"
            f"{' and others' * (len(containers.exposed) > 3)}. Changes to units and limits wait for a boot, or "
            "for a run after those containers have ended. Containers that use CDI do not mind a reload."
        )
        ctx.findings.warn("reload_deferred", message)
    return ["a reload of systemd that was put off"] * (containers.reload_due and not containers.exposed)


def _needs_rebuild(ctx: Context) -> bool:
    modules = ctx.survey.modules
    stub = ctx.rdma.path == "peermem" and (modules.peermem_is_stub or modules.peermem_misfit)
    return stub or ("nvidia" in modules.on_disk and modules.on_disk["nvidia"].trusted is False)


def _wants(ctx: Context, section: Cuda) -> Wants:
    home, guest = section["home"], section["vgpu"]
    unwanted = {
        "profile": home == "/usr",
        "ld.so.conf": home == "/usr",
        "persistenced.conf": bool(guest),
        "openibd.conf": ctx.rdma.path != "peermem",
    }
    wants = Wants(
        dkms_modules=[section["dkms"]],
        files=[
            File(path=path, content=role_file(_ROLE, name).replace("@HOME@", home), wanted=not unwanted.get(name))
            for path, name in _FILES.items()
        ],
        kernel_modules={"name": section["modules"], "state": "loaded", "live": True, "initramfs": False},
        services={"name": section["services"], "started": True},
    )
    if nodes := section["fabric"]["imex_nodes"]:
        wants["files"].append(File(path=_IMEX, content="".join(f"{node}\n" for node in nodes)))
    if section["arguments"] and ctx.survey.boot.grub is not False:
        wants["kernel_arguments"] = {"present": section["arguments"], "absent": []}
    if guest:
        wants["lines"] = [{"path": _GRIDD, "name": name, "value": value} for name, value in guest["settings"].items()]
        wants["copies"] = {_TOKEN: guest["token"]} if guest["token"] else {}
    return wants


def _our_lines(survey: Survey, settings: Settings) -> list[tuple[str, str]]:
    gridd = vgpu.gridd_settings(survey) if survey.footprint.guest_installer else {}
    lines = [(_GRIDD, f"{name}={value}") for name, value in gridd.items() if value]
    return lines + [(_IMEX, node) for node in settings[nvswitch.IMEX_NODES] if survey.footprint.packages]


COMPONENT = Component(
    plan,
    (*driver.VARIABLES, *toolkit.VARIABLES, *vendor.CUDA_VARIABLES, nvswitch.IMEX_NODES, *vgpu.VARIABLES),
    needs=("dkms", "doca_ofed", "rdma_core"),
    owns=(*_FILES, _TOKEN),
    edits=Edits((_GRIDD, _IMEX), (nvswitch.IMEX_NODES,), _our_lines),
    checks=(
        "pci_bus",
        "memory_errors",
        "nvlink",
        *("driver_bound", "driver_versions", "driver_answers", "gpu_health", "fabric_manager"),
        *("peermem", "rdma_path", "cuda_kernel", "rdma_loopback"),
    ),
)
