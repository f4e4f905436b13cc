"""Chooses how the NIC reaches GPU memory: nvidia-peermem with OFED, or DMA-BUF with the inbox RDMA stack."""

from __future__ import annotations

from ....module_utils.base.step import File
from ....module_utils.hardware import ec2
from ....module_utils.rails import peer_memory, providers
from ....module_utils.verify.gpu_memory import FIRST_DMABUF_KERNEL
from ...inputs import values
from ...inputs.variables import Variable, switch
from ..context import KEEP, Driver, Host, Rdma
from ..hardware import TARGET_NIC
from ..platforms.vendor import DOCA_URL
from . import doca, efa, installed, kernel, storage

PATH = Variable(
    "gpudirect_rdma_path", values.choice("auto", "peermem", "dmabuf", "none", false="none"), "auto"
).described(
    "How the NIC reaches GPU memory. V(auto) takes V(peermem) wherever OFED is to be had, and otherwise V(dmabuf). "
    "V(none) sets up only the GPU side."
)

# Either RDMA stack needs these.
MEMLOCK = (
    File(
        path="/etc/security/limits.d/zz-gpudirect.conf",
        content="# Managed by gpudirect.rdma. RDMA pins the memory that it registers. The wildcard does not cover "
        "root.\n* - memlock unlimited\nroot - memlock unlimited\n",
    ),
    File(
        path="/etc/systemd/system.conf.d/zz-gpudirect.conf",
        content="# Managed by gpudirect.rdma. Jobs inherit this limit from slurmd or the container runtime, not from a "
        "login.\n[Manager]\nDefaultLimitMEMLOCK=infinity\n",
    ),
)

_ROLES = ("cuda", "doca_ofed", "rdma_core")


def choose(host: Host, driver: Driver) -> Rdma:
    asked, impossible = host.settings[PATH], _no_gpudirect(host)
    no_dmabuf = _dmabuf_objection(host, driver)
    their_ofed = _keeps_their_ofed(host)
    kernels = not their_ofed and _keeps_the_kernels(host, no_dmabuf)
    ofed = _gets_ofed(host, needed=not (impossible or their_ofed or kernels) and asked != "dmabuf")
    if impossible:
        return Rdma("none", ofed, impossible, possible=False, adopted=their_ofed)
    if not host.hardware.kind.nvidia_peermem:
        return _for_efas(host, driver, no_dmabuf, ofed)
    if asked == "dmabuf" or (asked == "auto" and not (ofed or no_dmabuf or _uses_peermem(host, driver))):
        if no_dmabuf:
            message = f"DMA-BUF cannot work here: {no_dmabuf}. Leave {PATH.name} unset to get nvidia-peermem."
            host.findings.block("no_rdma_path", message, *_ROLES)
        _check_rdma_core(host)
        return Rdma("dmabuf", ofed, _why_dmabuf(host, kept=their_ofed or kernels), adopted=their_ofed)
    if ofed or their_ofed or host.survey.modules.peer_memory_api or installed.has_peermem(host):
        provider = "DOCA-OFED" if ofed else "The installed RDMA stack stays. It"
        reason = f"{provider} gives nvidia-peermem, which every application can use, DPDK too."
        return Rdma("peermem", ofed, reason, adopted=their_ofed)
    _block_without_path(host, driver, no_dmabuf)
    return Rdma("none", ofed, "Neither nvidia-peermem nor DMA-BUF can work.")


def _for_efas(host: Host, driver: Driver, no_dmabuf: str | None, ofed: bool) -> Rdma:
    """The proof tries both ways, whichever is named here."""
    asked, module = host.settings[PATH], host.hardware.kind.peer_module
    if asked != "peermem" and not no_dmabuf:
        if not efa.installer_is_due(host):
            _check_rdma_core(host)
        return Rdma("dmabuf", ofed, f"An EFA needs no OFED. Jobs use DMA-BUF, or {module} where the host has it.")
    # Amazon's efa pins memory through an old proprietary driver by itself.
    works = peer_memory.is_ready(host.survey, host.hardware.rails) and (driver.kept or driver.flavor == "open")
    gets_module = driver.flavor == "open" and (efa.installer_is_due(host) or module in host.survey.modules.on_disk)
    if asked != "dmabuf" and (works or gets_module):
        return Rdma("peermem", ofed, f"An EFA needs no OFED. Amazon's driver pins GPU memory through {module}.")
    if driver.flavor != "open":
        why = "They need NVIDIA's open modules, and this host gets the proprietary ones."
        fix = f"Set cuda_driver_pkg={host.family.drivers.name(host, driver.branch, 'open')}"
    elif asked == "dmabuf":
        why, fix = f"DMA-BUF cannot work: {no_dmabuf}.", f"Leave {PATH.name} unset"
    else:
        why, fix = f"This host lacks {module}.", "Set efa_enabled=true"
    message = f"The EFAs would have no way into GPU memory. {why} {fix}, or set {PATH.name}=none."
    host.findings.block("no_rdma_path", message, *_ROLES)
    return Rdma("none", ofed, f"Neither {module} nor DMA-BUF can work.")


def _check_rdma_core(host: Host) -> None:
    release = host.survey.software.rdma_core or host.platform.rdma_core
    if reason := providers.why_too_old(host.survey, host.hardware.rails, release):
        message = f"{providers.refusal(reason)} {providers.FIX} Or set {PATH.name}=none to set up only the GPU side."
        host.findings.block("rdma_core_too_old", message, *_ROLES)


def _may_keep(host: Host) -> bool:
    """Whether no variable asks for DOCA. Where we know its repository, naming another only says where it comes from."""
    named = host.settings.named
    asked = named(doca.VERSION) or named(doca.PROFILE) or (named(DOCA_URL) and not host.platform.doca_folder)
    wants_doca = host.enabled("doca_ofed", default=asked)
    return not wants_doca and (host.settings[KEEP] or named(switch("doca_ofed")))


def _is_installing_ofed(host: Host) -> bool:
    """Whether a run of ours, or anybody's package manager, has begun an OFED that may not be whole."""
    software = host.survey.software
    begun = installed.of_ofed(software.brought) and not installed.has_doca(host)
    return bool(begun or installed.of_ofed(software.unfinished_packages))


def _keeps_their_ofed(host: Host) -> bool:
    """DOCA as we install it is kept too, but by the doca_ofed role, which goes on looking after it."""
    if not _may_keep(host) or _is_installing_ofed(host):
        return False
    if installed.has_doca(host):
        return not installed.has_doca_as_we_install_it(host, host.settings[doca.PROFILE])
    return installed.has_ofed_modules(host)


def _keeps_the_kernels(host: Host, no_dmabuf: str | None) -> bool:
    """Whether the kernel's own stack already reaches the GPUs, or will with the driver that the host gets."""
    if not _may_keep(host) or _is_installing_ofed(host) or installed.has_doca(host):
        return False
    if installed.has_peermem(host):
        return True
    if host.survey.software.peermem_at_boot:
        # Its applications count on nvidia-peermem, which cannot load on this stack.
        return False
    works = installed.rails_have_verbs(host) and installed.has_driver_module(host) and not no_dmabuf
    return works and host.settings[PATH] == "auto"


def _uses_peermem(host: Host, driver: Driver) -> bool:
    """For a host that gets no OFED from us. Ready-built modules cannot be built again for the one that it has."""
    modules = host.survey.modules
    if installed.has_peermem(host):
        return True
    own_ofed = modules.peer_memory_api and "ib_core" in modules.on_disk and modules.on_disk["ib_core"].out_of_tree
    unfit = modules.peermem_is_stub or modules.peermem_misfit
    return own_ofed and not (unfit and driver.adopted and not installed.driver_in_dkms(host))


def _why_dmabuf(host: Host, kept: bool) -> str:
    if host.hardware.rails and not host.hardware.mellanox_rails:
        return "The rails are not NVIDIA's cards, and OFED would end their RDMA. DMA-BUF works without OFED."
    if kept:
        return f"The installed RDMA stack reaches the GPUs by DMA-BUF, and {KEEP.name} keeps it."
    return "With open modules, DMA-BUF needs neither OFED nor nvidia-peermem."


def _gets_ofed(host: Host, needed: bool) -> bool:
    dropped = host.hardware.nics_that_ofed_dropped
    theirs = host.family.packages.own_doca(host)
    ofed = host.enabled(
        "doca_ofed", needed and doca.offered(host) and host.hardware.mellanox_rails and not (dropped or theirs)
    )
    if ofed and theirs:
        message = (
            f"This host has {host.platform.name}'s own {', '.join(theirs)}, which must not be mixed with NVIDIA's "
            "packages. Leave doca_ofed_enabled unset to keep that, or remove it first."
        )
        host.findings.block("doca_from_distribution", message, "doca_ofed")
    if ofed and dropped:
        message = (
            f"DOCA-OFED has no driver for the NIC at {', '.join(dropped)}, which is older than ConnectX-4, and "
            "displaces the kernel's. Leave doca_ofed_enabled unset to keep that NIC working."
        )
        has_link = any(storage.has_link(host, nic) for nic in host.survey.nics if nic.address in dropped)
        in_use = has_link or set(dropped) & set(host.survey.activity.connection_devices)
        (host.findings.block if in_use else host.findings.warn)("nic_too_old_for_ofed", message, "doca_ofed")
    return ofed


def _block_without_path(host: Host, driver: Driver, no_dmabuf: str | None) -> None:
    other = f"DMA-BUF cannot work either: {no_dmabuf}." if no_dmabuf else f"{PATH.name}=dmabuf would work without it."
    fix = "Leave doca_ofed_enabled unset" if doca.offered(host) else f"Set {DOCA_URL.name} to DOCA's repository"
    if driver.flavor != "open" and not any(gpu.objection(driver.branch, "open") for gpu in host.hardware.gpus):
        fix = f"Set cuda_driver_pkg={host.family.drivers.name(host, driver.branch, 'open')} to get the open modules"
    elif dropped := host.hardware.nics_that_ofed_dropped:
        fix = f"Replace the NIC at {', '.join(dropped)}, which is too old for OFED"
    elif not host.hardware.mellanox_rails:
        fix = "Install the NIC vendor's RDMA stack with peer-memory support"
    message = (
        f"nvidia-peermem needs OFED, which this host does not get. {other} {fix}, "
        f"or set {PATH.name}=none to set up only the GPU side."
    )
    host.findings.block("no_rdma_path", message, *_ROLES)


def _no_gpudirect(host: Host) -> str | None:
    """Warn of what rules GPUDirect RDMA out, and return the reason if that holds for the whole host."""
    if host.settings[PATH] == "none":
        return f"{PATH.name} is none, so only the GPU side is set up."
    hardware, reasons = host.hardware, []
    geforce = [gpu for gpu in hardware.gpus if gpu.geforce]
    if geforce:
        message = f"GeForce cards have no GPUDirect RDMA: {', '.join(map(str, geforce))}. They get the driver and CUDA."
        host.findings.warn("gpu_lacks_gpudirect_rdma", message, *_ROLES)
        reasons += [message] if len(geforce) == len(hardware.gpus) else []
    if azure_vgpu(host):
        reasons.append("Azure's vGPUs have no GPUDirect RDMA, so this host gets the guest driver and CUDA only.")
        host.findings.warn("vgpu_limits", reasons[-1], *_ROLES)
    if not hardware.image and (reason := peer_memory.ruled_out(host.survey, hardware.rails)):
        reasons.append(reason)
        host.findings.warn("instance_lacks_gpudirect_rdma", reason, *_ROLES)
    if not hardware.nics:
        fix = "Add a ConnectX or BlueField card."
        if hardware.image:
            fix = f"Name the image's in {TARGET_NIC.name}."
        elif instance := host.survey.system.instance_type:
            fix = f"This {instance} was launched without an EFA. If its type offers one: {ec2.HOW_TO_ATTACH}"
        reasons.append(f"No RDMA NIC was found, so only the GPU side is set up. {fix}")
        host.findings.warn("no_rdma_nic", reasons[-1], *_ROLES)
    return next(iter(reasons), None)


def azure_vgpu(host: Host) -> bool:
    return host.hardware.vgpu and host.survey.system.azure


def _dmabuf_objection(host: Host, driver: Driver) -> str | None:
    # Every toolkit that can be chosen is new enough, and the open modules imply Turing or newer.
    if driver.flavor != "open":
        return "it needs the open modules, and this host gets the proprietary ones"
    if host.kernel and not kernel.at_least(host, FIRST_DMABUF_KERNEL):
        return f"it needs Linux {FIRST_DMABUF_KERNEL}, and the kernel is {host.kernel}"
    return None
