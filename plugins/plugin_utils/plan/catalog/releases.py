"""NVIDIA's driver branches and CUDA releases, from the toolkit's release notes and the driver installation guide."""

from __future__ import annotations

Cuda = tuple[int, int]

DEFAULT_BRANCH = 580
OLDEST_BRANCH = 535
LAST_PROPRIETARY_BRANCH = 615
FIRST_OPEN_WORKSTATION_BRANCH = 545
# Package names lose their branch suffix in two steps.
FIRST_UNSUFFIXED_FABRIC_BRANCH = 580
FIRST_UNSUFFIXED_DRIVER_BRANCH = 590
# From here Fabric Manager and IMEX have versions of their own, and only their libraries follow the driver.
FIRST_DIRECT_FABRIC_BRANCH = 620

# Each toolkit with the branch that it was released with. There is no CUDA 12.7.
CUDA_RELEASES: dict[Cuda, int] = {
    (11, 7): 515,
    (11, 8): 520,
    (12, 0): 525,
    (12, 1): 530,
    (12, 2): 535,
    (12, 3): 545,
    (12, 4): 550,
    (12, 5): 555,
    (12, 6): 560,
    (12, 8): 570,
    (12, 9): 575,
    (13, 0): 580,
    (13, 1): 590,
    (13, 2): 595,
    (13, 3): 610,
    (13, 4): 615,
    (13, 5): 620,
}

# The oldest branch that runs a major version's programs at all, through minor-version compatibility.
CUDA_FLOORS = {11: 450, 12: 525, 13: 580}

BRANCHES = sorted({565, *(branch for branch in CUDA_RELEASES.values() if branch >= OLDEST_BRANCH)})
