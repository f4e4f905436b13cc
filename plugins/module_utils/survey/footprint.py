"""The files that this collection has put on a host. A name that merely looks like ours is not enough."""

from __future__ import annotations

from ..boot.grub.dropin import PATH
from ..kernel.config import HEADER, MODPROBE, MODULES_LOAD, file_name
from ..source_fixes import overrides
from .boot import FUTILE_REBOOT
from .model import Footprint
from .tree import Tree

ROLLBACK = "var/lib/gpudirect/rollback"
# Every file that a role writes whole. A test holds this list to the roles.
FILES = (
    "/etc/dkms/framework.conf.d/zz-gpudirect.conf",
    "/etc/kernel/header_postinst.d/zz-gpudirect",
    "/etc/kernel/postinst.d/zz-gpudirect",
    "/etc/kubernetes/node-feature-discovery/features.d/gpudirect-gpu",
    "/etc/kubernetes/node-feature-discovery/features.d/gpudirect-nic",
    "/etc/ld.so.conf.d/000-gpudirect-cuda.conf",
    "/etc/nvidia/ClientConfigToken/gpudirect.tok",
    "/etc/profile.d/gpudirect-cuda.sh",
    "/etc/security/limits.d/zz-gpudirect.conf",
    "/etc/systemd/system.conf.d/zz-gpudirect.conf",
    "/etc/systemd/system/nvidia-persistenced.service.d/gpudirect.conf",
    "/etc/systemd/system/openibd.service.d/gpudirect-peermem.conf",
    "/etc/update-motd.d/92-gpudirect",
)


def read(tree: Tree) -> Footprint:
    modules = {
        name.removeprefix("gpudirect-").removesuffix(".conf")
        for folder in (MODPROBE, MODULES_LOAD)
        for name in tree.names(f"/{folder}", file_name("*"))
        if (tree.text(f"/{folder}/{name}") or "").startswith(HEADER)
    }
    return Footprint(
        files=[path for path in (*FILES, FUTILE_REBOOT) if tree.exists(path)],
        modules=sorted(modules),
        gdrdrv_versions=[
            name.removeprefix("gdrdrv-")
            for name in tree.names("/usr/src", "gdrdrv-*")
            if tree.exists(f"/usr/src/{name}/dkms-build.sh")
        ],
        kernel_arguments=tree.exists(f"/{PATH}"),
        packages=tree.exists("/var/lib/gpudirect/packages"),
        guest_installer=bool(tree.names("/var/cache/gpudirect", "NVIDIA-*-grid.run")),
        source_fixes=[
            name for name in overrides.NAMES if overrides.BEGIN in (tree.text(f"/{overrides.path_of(name)}") or "")
        ],
        swap_begun=tree.exists(f"/{ROLLBACK}/manifest.json"),
    )
