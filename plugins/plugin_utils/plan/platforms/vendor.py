"""NVIDIA's repositories, and the variables that name others. They are the same for every family."""

from __future__ import annotations

from ...inputs import values
from ...inputs.variables import Variable, optional

CUDA = "https://developer.download.nvidia.com/compute/cuda/repos"
CUDA_URL = optional("cuda_repo_url", values.base_url)
CUDA_KEY_URL = optional("cuda_repo_key_url", values.url)
CUDA_FINGERPRINTS: Variable[tuple[str, ...]] = Variable(
    "cuda_repo_key_fingerprints", values.list_of(values.fingerprint), ("EB693B3035CD5710E231E123A4B469963BF863CC",)
)
LOCAL_DEB = optional("cuda_local_repo_deb", values.url_or_host_path)
LOCAL_DEB_CHECKSUM = optional("cuda_local_repo_checksum", values.checksum)
CUDA_VARIABLES = (CUDA_URL, CUDA_KEY_URL, CUDA_FINGERPRINTS, LOCAL_DEB, LOCAL_DEB_CHECKSUM)

DOCA = "https://linux.mellanox.com/public/repo/doca"
DOCA_URL = optional("doca_ofed_repo_url", values.base_url)
DOCA_KEY_URLS = optional("doca_ofed_repo_key_urls", values.list_of(values.url))
# The key of 2026, and the one before it. Reports differ on which releases were signed again.
DOCA_FINGERPRINTS: Variable[tuple[str, ...]] = Variable(
    "doca_ofed_repo_key_fingerprints",
    values.list_of(values.fingerprint),
    ("70454E6BF5D9C2D3B78709E8DC726C5E41B9CC50", "CAE649B3B3929F8470D4D33BA024F6F0E6D6A281"),
)
DOCA_VARIABLES = (DOCA_URL, DOCA_KEY_URLS, DOCA_FINGERPRINTS)

CONTAINERS = "https://nvidia.github.io/libnvidia-container"
CONTAINERS_URL = optional("container_toolkit_repo_url", values.base_url)
CONTAINERS_FINGERPRINTS: Variable[tuple[str, ...]] = Variable(
    "container_toolkit_repo_key_fingerprints",
    values.list_of(values.fingerprint),
    ("C95B321B61E88C1809C4F759DDCAE044F796ECB0",),
)
