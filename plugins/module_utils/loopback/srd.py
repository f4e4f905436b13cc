"""One queue pair on an EFA that sends to itself, by Amazon's reliable datagrams. The numbers are those of efadv.h."""

from __future__ import annotations

import platform
from collections.abc import Callable, Iterator
from ctypes import byref, sizeof
from dataclasses import dataclass

from ..base.tree import Tree
from ..hardware.rdma import DEVICES
from ..model.rail_kinds import LIBEFA
from . import cuda, layouts, verbs, worker
from .native import Failure, Library

NO_RDMA = "no RDMA"
_CAN_READ, _CAN_WRITE = 1, 8
_DRIVERS_OWN_TYPE, _WITH_DOMAIN_AND_OPERATIONS, _WITH_WRITE, _WITH_READ = 255, 65, 1, 16
# A key with its highest bit set would be a privileged one.
_QUEUE_KEY = 0x11111111
_INVALID_VALUE = 1
_SECONDS_TO_ASK = 20
_Extended = layouts.ibv_qp_ex_on(platform.machine())


@dataclass(frozen=True)
class Abilities:
    reads: bool
    writes: bool
    largest_move: int


def abilities(device: verbs.Device) -> Abilities:
    """They follow from the EFA's generation, its driver and libefa: writes take rdma-core 46."""
    found = layouts.efadv_device_attr()
    device.must("efadv_query_device", device.context, byref(found), sizeof(found))
    return Abilities(bool(found.device_caps & _CAN_READ), bool(found.device_caps & _CAN_WRITE), found.max_rdma_size)


def ask_efas(tree: Tree) -> dict[str, bool]:
    """Whether all of a host's EFAs can read, and write. It is empty on a host that has none.

    One that cannot be asked is taken to read, as all with GPUDirect do. A transfer then fails with the reason.
    """
    names = [name for name in tree.names(DEVICES) if tree.link_name(f"{DEVICES}/{name}/device/driver") == "efa"]
    if not names:
        return {}

    def ask() -> Iterator[Abilities]:
        rdma = Library(verbs.LIBRARY)
        Library(LIBEFA)
        return (abilities(verbs.Device(rdma, name)) for name in names)

    asker = worker.Worker(ask, ())
    worker.follow([asker], _SECONDS_TO_ASK)
    asker.end(None)
    return {
        "efa_reads": all(each.reads for each in asker.told),
        "efa_writes": len(asker.told) == len(names) and all(each.writes for each in asker.told),
    }


class Loop(verbs.Port):
    """Nothing is connected: each request names its target. SRD keeps no order, but `move` waits for every request."""

    def __init__(self, library: Library, device: str, port: int) -> None:
        # First, since without it libibverbs would only leave the device out of its list.
        Library(LIBEFA)
        super().__init__(library, device)
        able = abilities(self)
        if not able.reads:
            raise Failure(NO_RDMA, "This EFA offers no RDMA, only messages.")
        self.writes, self._largest_move = able.writes, able.largest_move
        if not self.writes:
            # The driver refuses to register memory for an access that the device lacks.
            self._access &= ~verbs.REMOTE_WRITE
        wanted = layouts.ibv_qp_init_attr_ex(
            **self._queues(),
            qp_type=_DRIVERS_OWN_TYPE,
            comp_mask=_WITH_DOMAIN_AND_OPERATIONS,
            pd=self._domain,
            send_ops_flags=_WITH_READ | (_WITH_WRITE if self.writes else 0),
        )
        # All zeros ask for SRD.
        own = layouts.efadv_qp_init_attr_head()
        pair = self.made("efadv_create_qp_ex", self.context, byref(wanted), byref(own), sizeof(own))
        self._make_ready(pair, layouts.ibv_qp_attr(port_num=port, qkey=_QUEUE_KEY), (0x71, 0x1, 0x10001))
        # A target takes RDMA only from a sender for which it has an address handle. Here one handle serves both.
        path = layouts.ibv_ah_attr(is_global=1, port_num=port)
        self.must("ibv_query_gid", self.context, port, 0, byref(path.grh.dgid))
        self._target = self.made("ibv_create_ah", self._domain, byref(path)), verbs.number_of(pair), _QUEUE_KEY
        self._pair = self.made("ibv_qp_to_qp_ex", pair)

    def export(self, buffer: cuda.Buffer) -> int:
        """As libfabric does: over PCIe where the GPU offers the choice, which it does on Grace."""
        try:
            return buffer.export(over_pcie=True)
        except Failure as failure:
            if failure.cuda not in (_INVALID_VALUE, cuda.NOT_SUPPORTED):
                raise
        return buffer.export()

    def _request(self, opcode: int, local: verbs.Region, remote: verbs.Region) -> Callable[[], None]:
        """ibv_post_send takes no RDMA on an EFA."""
        if opcode == verbs.WRITE and not self.writes:
            # A read into the other region has the NIC write there just the same.
            opcode, local, remote = verbs.READ, remote, local
        pair, calls = self._pair, _Extended.from_address(self._pair.value or 0)
        begin = calls.wr_rdma_write if opcode == verbs.WRITE else calls.wr_rdma_read

        def post() -> None:
            calls.wr_start(pair)
            begin(pair, remote.rkey, remote.address)
            calls.wr_set_sge(pair, local.lkey, local.address, local.size)
            calls.wr_set_ud_addr(pair, *self._target)
            if code := calls.wr_complete(pair):
                raise verbs.refusal("ibv_wr_complete", code)

        return post
