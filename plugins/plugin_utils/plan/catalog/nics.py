"""NVIDIA's NICs, by PCI device ID."""

from __future__ import annotations

NIC_MODELS = {
    "1013": "ConnectX-4",
    "1015": "ConnectX-4 Lx",
    "1017": "ConnectX-5",
    "1019": "ConnectX-5 Ex",
    "101b": "ConnectX-6",
    "101d": "ConnectX-6 Dx",
    "101f": "ConnectX-6 Lx",
    "1021": "ConnectX-7",
    "1023": "ConnectX-8",
    "a2d6": "BlueField-2",
    "a2dc": "BlueField-3",
}
# ConnectX-4 and later, and BlueField. OFED dropped the cards before them in release 5.1.
OFED_NICS = "1013-10ff a2d0-a2ff"
