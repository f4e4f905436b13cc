"""Compile errors that updated kernels cause in the vendors' modules. A new one is a row here, and a test."""

from __future__ import annotations

from .fix import Fix

NVIDIA, OFED, OFED_OF_RPMS = "nvidia", "mlnx-ofed-kernel", "mlnx-ofa_kernel"
# What DKMS calls each module. Ubuntu's server driver, Debian's two flavours and older rpms have names of their own.
DKMS_NAMES = {
    NVIDIA: (NVIDIA, "nvidia-srv", "nvidia-current", "nvidia-current-open", "nvidia-open"),
    OFED: (OFED, OFED_OF_RPMS),
}


def _with_arguments(function: str, count: int) -> str:
    return rf"\b{function}\s*\((?:[^,()]*,){{{count - 1}}}[^,()]*\)"


FIXES = (
    Fix(
        "pci_resize_resource",
        NVIDIA,
        "The kernel's pci_resize_resource takes a fourth argument, which this driver does not pass.",
        having={"include/linux/pci.h": _with_arguments("pci_resize_resource", 4)},
        file="nvidia/nv-pci.c",
        also_at=["kernel-open/nvidia/nv-pci.c"],
        uses=r"\bpci_resize_resource\s*\(",
        copes=_with_arguments("pci_resize_resource", 4),
        # The new argument is a mask of the BARs to leave where they are. None is, as before.
        pattern=r"(\bpci_resize_resource\(\w+, NV_GPU_BAR1, \w+)\)",
        replacement=r"\1, 0)",
    ),
    Fix(
        "xsk_buff_get_metadata",
        OFED,
        "The kernel's xsk_buff_get_metadata takes a third argument, which this OFED does not pass.",
        having={"include/net/xdp_sock_drv.h": _with_arguments("xsk_buff_get_metadata", 3)},
        file="drivers/net/ethernet/mellanox/mlx5/core/en/xsk/tx.c",
        uses=r"\bxsk_buff_get_metadata\s*\(",
        copes=_with_arguments("xsk_buff_get_metadata", 3),
        pattern=r"(\bxsk_buff_get_metadata\(\w+, (\w+)\.addr)\)",
        replacement=r"\1, \2.options)",
    ),
    Fix(
        "xdp_fragments",
        OFED,
        "The kernel has only a part of XDP's fragment API, which this OFED takes for the whole.",
        having={"include/net/xdp.h": r"struct xdp_buff \{[^}]*\bflags;"},
        lacking={"include/linux/skbuff.h": r"\bxdp_frags_size\b", "include/net/xdp.h": "xdp_buff_set_frag_pfmemalloc"},
        file="compat/configure",
        uses="HAVE_XDP_BUFF_HAS_FLAGS",
        # The probe's program runs from its name to the end of a here-document.
        copes=r"=HAVE_XDP_BUFF_HAS_FLAGS\n(?:(?!EOF\n).*\n)*?.*(xdp_frags_size|frag_pfmemalloc)",
        generated="compat/config.h",
        pattern=r"(?m)^#define HAVE_XDP_BUFF_HAS_FLAGS\b.*",
        replacement="#undef HAVE_XDP_BUFF_HAS_FLAGS",
    ),
)


def module_of(dkms_name: str) -> str | None:
    return next((module for module, names in DKMS_NAMES.items() if dkms_name in names), None)
