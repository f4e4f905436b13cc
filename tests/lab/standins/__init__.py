"""Stand-ins for the vendors' repositories and source archives, laid out as a `gpudirect_mirror`.

They are small programs of our own under the vendors' names, with the originals' traps.
"""

from __future__ import annotations

import json
from pathlib import Path

from ..distributions import DISTRIBUTIONS
from ..images import root_file_system
from ..settings import MIRROR, SOURCE
from ..system import cached, digest, remove_tree, write
from . import doca, enterprise, grid, nvidia, sources, workloads
from .repository import Key, Workshop
from .rpms import RpmWorkshop


def _fill(mirror: Path, builder: Path) -> None:
    workshop = Workshop(mirror / "work", builder)
    nvidia.publish(mirror, workshop)
    doca.publish(mirror, workshop)
    grid.publish(mirror, workshop)
    workloads.publish(mirror, workshop)
    enterprise.publish(mirror, RpmWorkshop(workshop.folder / "rpms", builder), builder)
    remove_tree(workshop.folder)
    common = {
        "gpudirect_mirror": MIRROR,
        "cuda_repo_key_fingerprints": [Key("cuda").fingerprint, Key("cuda-new").fingerprint],
        "dkms_epel_key_fingerprints": [Key("epel").fingerprint],
        "doca_ofed_repo_key_fingerprints": [Key("doca-old").fingerprint, Key("doca-new").fingerprint],
        "gdrcopy_checksum": sources.publish(mirror, "NVIDIA/gdrcopy", "2.5.2"),
        "container_toolkit_repo_key_fingerprints": [Key("containers").fingerprint],
        "nccl_tests_checksum": sources.publish(mirror, "NVIDIA/nccl-tests", "2.19.6"),
        "dpdk_gpudev_checksum": sources.publish(mirror, "DPDK/dpdk", "26.03"),
    }
    on_debian = {"doca_ofed_repo_url": f"{MIRROR}/{doca.BASE}/3.2.3/debian12/x86_64"}
    write(mirror / "variables.json", json.dumps({"ubuntu": common, "rocky": common, "debian": common | on_debian}))


def build() -> Path:
    builder = root_file_system(DISTRIBUTIONS["debian12"])
    key = digest(SOURCE / "standins", SOURCE / "guest/usr/src", builder.name, MIRROR)
    return cached("standins", key, lambda mirror: _fill(mirror, builder))
