"""Moves known bytes by RDMA into a GPU's memory and out of it, and looks at them through CUDA.

A write and a read through the NIC alone would agree even if both reached the wrong memory.
"""

from __future__ import annotations

import ctypes
import mmap
import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from ..rails.topology import Pair
from . import cuda, srd, verbs
from .marks import DATA_DIRECT
from .native import Failure, Library

HOST, GPU = "host", "gpu"
SIZE = 1 << 20
COMPARE = "compare"
_TIMED_SECONDS = 0.02
# An idle GPU takes a moment to raise its link's speed, and this process may have lost its CPU for a while.
_PATIENCE_SECONDS = 1


@dataclass(frozen=True)
class Attempt:
    """What one kind of memory gave: `host` for the control, `gpu` for CUDA alone, or a way into GPU memory."""

    memory: str
    failure: Failure | None = None
    write_gbps: float | None = None
    read_gbps: float | None = None
    # Whether reads moved the bytes in both directions, since the NIC cannot write.
    only_reads: bool = False

    @property
    def gbps(self) -> float:
        """Of the slower direction."""
        return min(self.write_gbps or 0, self.read_gbps or 0)


@dataclass(frozen=True)
class Order:
    """What to prove on one pair."""

    pair: Pair
    # Any of `peermem`, `dmabuf` and `data_direct`, each with the Gb/s below which its rate is measured again.
    ways: Mapping[str, float]
    pkey_index: int = 0

    def connect(self, rdma: Library) -> verbs.Port:
        pair = self.pair
        if not pair.kind.connected:
            return srd.Loop(rdma, pair.rdma_device or "", pair.port or 1)
        # Without an address, a RoCE port still has its default GID.
        return verbs.Loop(rdma, pair.rdma_device or "", pair.port or 1, pair.gid_index or 0, self.pkey_index)


class HostMemory:
    def __init__(self, size: int = SIZE) -> None:
        self._map = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS)
        self.pointer = ctypes.addressof(ctypes.c_char.from_buffer(self._map))

    def put(self, data: bytes) -> None:
        self._map[:] = data

    def get(self) -> bytes:
        return self._map[:]


def attempts(orders: Sequence[Order]) -> Iterator[Attempt]:
    """For the pairs of one GPU, which share its context, since CUDA takes far longer to start than a proof does.

    Each attempt is yielded as it begins, with neither a failure nor a rate, and again as it ends. They end with the
    first pair that has a failure, which may have left requests in flight.
    """
    buffer = cache(lambda: cuda.Buffer(cuda.Gpu(Library(cuda.LIBRARY), orders[0].pair.gpu), SIZE))
    for order in orders:
        failed = False
        for attempt in _of_pair(order, buffer):
            failed |= attempt.failure is not None
            yield attempt
        if failed:
            return


def _of_pair(order: Order, buffer: Callable[[], cuda.Buffer]) -> Iterator[Attempt]:
    memory, near, far = HOST, HostMemory(), HostMemory()
    try:
        yield Attempt(memory)
        Library(cuda.LIBRARY)
        rdma = Library(verbs.LIBRARY)
        loop = order.connect(rdma)
        yield _both_ways(HOST, loop, near, far, loop.register(far.pointer, SIZE), least_gbps=0)
        yield Attempt(memory := GPU)
        gpu = buffer()
    except Failure as failure:
        yield Attempt(memory, failure)
        return
    for way, least_gbps in order.ways.items():
        yield Attempt(way)
        try:
            # A queue pair that has failed once carries nothing more.
            loop = order.connect(rdma)
            yield _both_ways(way, loop, near, gpu, register(way, loop, gpu), least_gbps)
        except Failure as failure:
            yield Attempt(way, failure)


def register(way: str, loop: verbs.Port, gpu: cuda.Buffer) -> verbs.Region:
    if way == "peermem":
        return loop.register(gpu.pointer, gpu.size)
    if way != DATA_DIRECT:
        return loop.register_dmabuf(loop.export(gpu), gpu.pointer, gpu.size)
    loop.require_data_direct()
    return loop.register_dmabuf(gpu.export(over_pcie=True), gpu.pointer, gpu.size, data_direct=True)


def _both_ways(
    memory: str,
    loop: verbs.Port,
    near: HostMemory,
    far: HostMemory | cuda.Buffer,
    remote: verbs.Region,
    least_gbps: float,
) -> Attempt:
    local = loop.register(near.pointer, SIZE)

    def written() -> bytes:
        # A read that follows it through the NIC makes sure that the write has landed.
        loop.move(verbs.READ, local.part(0, 1), remote)
        return far.get()

    def prove(
        opcode: int, source: Callable[[bytes], None], target: Callable[[bytes], None], look: Callable[[], bytes]
    ) -> float:
        pattern, fill = os.urandom(SIZE), os.urandom(16) * (SIZE // 16)
        source(pattern)
        target(fill)
        rate = loop.move(opcode, local, remote)
        _compare("written into" if opcode == verbs.WRITE else "read from", pattern, look(), fill)
        # One move that is this slow has shown its rate.
        if SIZE * 8 / rate / 1e9 < _TIMED_SECONDS:
            rate = loop.move(opcode, local, remote, for_seconds=_TIMED_SECONDS)
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while rate < least_gbps and time.monotonic() < deadline:
            rate = max(rate, loop.move(opcode, local, remote, for_seconds=_TIMED_SECONDS))
        return float(f"{rate:.3g}")

    write = prove(verbs.WRITE, near.put, far.put, written)
    return Attempt(memory, None, write, prove(verbs.READ, far.put, near.put, near.get), only_reads=not loop.writes)


def _compare(how: str, sent: bytes, found: bytes, fill: bytes) -> None:
    if found != sent:
        first = next(offset for offset in range(SIZE) if found[offset] != sent[offset])
        untouched = found[first : first + 64] == fill[first : first + 64]
        rest = "the earlier content is still there" if untouched else "they are not the earlier content either"
        raise Failure(
            COMPARE, f"every completion was good, but the bytes {how} it are wrong from offset {first}; {rest}"
        )
