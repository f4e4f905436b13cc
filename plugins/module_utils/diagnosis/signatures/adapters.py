"""Faults that keep a NIC or a BlueField from being used at all."""

from __future__ import annotations

from ..signature import Signature, When

SIGNATURES = (
    Signature(
        "rdma_port_down",
        "The RDMA port is not active",
        "Check the cable and the switch port, and bring the interface up. A port in Init needs a subnet manager.",
        certain=("Port number * state is {Down|Init*|Armed}",),
    ),
    Signature(
        "no_rdma_device",
        "There is no RDMA device to use",
        "Load mlx5_ib and ib_uverbs, and install the verbs providers. A container needs /dev/infiniband passed in.",
        certain=(
            "No IB devices found",
            "IB device * not found",
            "Failed to get IB devices list",
            "Fatal: no RDMA devices found",
        ),
    ),
    Signature(
        "rshim_owned_by_other_backend",
        "The other side owns the BlueField's rshim",
        "Stop rshim on the other side (the DPU's BMC, or the host), then restart it on this one.",
        certain=(
            When("another backend already attached", unless=("regained ownership successfully",)),
            When("attached by another device", unless=("regained ownership successfully",)),
            "failed to receive ownership transfer ack",
            "boot fail (drop mode)",
        ),
        likely=("DROP_MODE 1 (0:normal",),
        possible=("is not a valid rshim device", When("rshim* entering drop mode", unless=("rshim* attached",))),
        confirm="`journalctl -u rshim` then says `another backend already attached`.",
    ),
)
