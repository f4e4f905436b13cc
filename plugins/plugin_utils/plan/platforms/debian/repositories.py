"""Where apt gets the NVIDIA driver and CUDA from."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

from ....inputs import values
from ....inputs.variables import Variable, optional
from ...catalog.releases import Cuda
from ...context import MIRROR, Host

_BASE = "https://developer.download.nvidia.com/compute/cuda/repos"
_KEY_FILE = "3bf863cc.pub"
_LABEL = "release l=NVIDIA CUDA"

URL = optional("cuda_repo_url", values.base_url)
KEY_URL = optional("cuda_repo_key_url", values.url)
FINGERPRINTS: Variable[tuple[str, ...]] = Variable(
    "cuda_repo_key_fingerprints", values.list_of(values.fingerprint), ("EB693B3035CD5710E231E123A4B469963BF863CC",)
)
LOCAL_DEB = optional("cuda_local_repo_deb", values.url_or_host_path)
LOCAL_DEB_CHECKSUM = optional("cuda_local_repo_checksum", values.checksum)
VARIABLES = (URL, KEY_URL, FINGERPRINTS, LOCAL_DEB, LOCAL_DEB_CHECKSUM)

_PINS = [
    # This repository's mft is out of step with DOCA's kernel-mft-dkms.
    {"packages": ["mft", "mft-*", "kernel-mft*"], "pin": _LABEL, "priority": -1},
    {"packages": ["*"], "pin": _LABEL, "priority": 600},
]


@dataclass(frozen=True)
class LocalRelease:
    cuda: Cuda
    branch: int


def local_release(host: Host) -> LocalRelease | None:
    """The one toolkit and one driver in the local repository, as its file name tells them."""
    match = re.search(r"-local_(\d+)\.(\d+)\.\d+-(\d{3})\.", host.settings[LOCAL_DEB] or "")
    return LocalRelease((int(match[1]), int(match[2])), int(match[3])) if match else None


def folder_for(host: Host, cuda: Cuda) -> str | None:
    """The first of the platform's repositories that holds a toolkit."""
    return next((folder for folder, oldest in host.platform.cuda_repositories if cuda >= oldest), None)


def repositories(host: Host, cuda: Cuda) -> list[dict[str, Any]]:
    platform = host.platform
    if platform.own_components:
        return [{"name": "non_free", "components": list(platform.own_components)}]
    found = []
    if local := host.settings[LOCAL_DEB]:
        hint = f"Check {LOCAL_DEB.name} and {LOCAL_DEB_CHECKSUM.name}."
        checksum = host.settings[LOCAL_DEB_CHECKSUM]
        found.append({"name": "cuda_local", "local_deb": local, "checksum": checksum, "pins": _PINS, "hint": hint})
        if not host.settings.named(URL) and not host.settings.named(MIRROR):
            return found
    own, holder = platform.cuda_repositories[0][0], folder_for(host, cuda)
    found.append({**_repository(host, "cuda", own), "pins": _PINS})
    # Between equal versions apt takes the source whose file sorts first, which is the platform's own.
    previous = _repository(host, "cuda_previous", holder) if holder and holder != own else None
    return [*found, previous or {"name": "cuda_previous", "state": "absent"}]


def _repository(host: Host, name: str, folder: str) -> dict[str, Any]:
    path = f"{folder}/{host.cpu.cuda_folder}"
    url = f"{(host.settings[URL] or host.mirrored(_BASE)).rstrip('/')}/{path}"
    return {
        "name": name,
        "url": f"{url}/",
        "suite": "/",
        "key_urls": [host.settings[KEY_URL] or f"{url}/{_KEY_FILE}"],
        "fingerprints": list(host.settings[FINGERPRINTS]),
        "supersedes": [f"{_BASE}/{path}"],
        "hint": f"Check {URL.name}, {KEY_URL.name} and {FINGERPRINTS.name}.",
    }
