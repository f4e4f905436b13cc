"""Moves known bytes by RDMA into a GPU's memory and out of it, and looks at them through CUDA.

A write and a read through the NIC alone would agree even if both reached the wrong memory.
"""

from __future__ import annotations

import ctypes
import mmap
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from ..topology import Pair
from . import cuda, verbs
from .native import Failure, Library

HOST, GPU = "host", "gpu"
SIZE = 1 << 20
COMPARE = "compare"
_TIMED_SECONDS = 0.02


@dataclass(frozen=True)
class Attempt:
    """What one kind of memory gave: `host` for the control, `gpu` for CUDA alone, `peermem` or `dmabuf`."""

    memory: str
    failure: Failure | None = None
    write_gbps: float | None = None
    read_gbps: float | None = None


class _HostMemory:
    def __init__(self) -> None:
        self._map = mmap.mmap(-1, SIZE, flags=mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS)
        self.pointer = ctypes.addressof(ctypes.c_char.from_buffer(self._map))

    def put(self, data: bytes) -> None:
        self._map[:] = data

    def get(self) -> bytes:
        return self._map[:]


def attempts(pair: Pair, ways: Sequence[str]) -> Iterator[Attempt]:
    """Each is yielded as it begins, with neither a failure nor a rate, and again as it ends."""
    memory, near, far = HOST, _HostMemory(), _HostMemory()
    try:
        yield Attempt(memory)
        driver, rdma = Library(cuda.LIBRARY), Library(verbs.LIBRARY)

        def connect() -> verbs.Loop:
            # Without an address, a RoCE port still has its default GID.
            return verbs.Loop(rdma, pair.rdma_device or "", pair.port or 1, pair.gid_index or 0)

        loop = connect()
        yield _both_ways(HOST, loop, near, far, loop.register(far.pointer, SIZE))
        yield Attempt(memory := GPU)
        gpu = cuda.Gpu(driver, pair.gpu, SIZE)
    except Failure as failure:
        yield Attempt(memory, failure)
        return
    for way in ways:
        yield Attempt(way)
        try:
            # A queue pair that has failed once carries nothing more.
            loop = connect()
            dmabuf = way == "dmabuf"
            region = (
                loop.register_dmabuf(gpu.export(), gpu.pointer, SIZE) if dmabuf else loop.register(gpu.pointer, SIZE)
            )
            yield _both_ways(way, loop, near, gpu, region)
        except Failure as failure:
            yield Attempt(way, failure)


def _both_ways(
    memory: str, loop: verbs.Loop, near: _HostMemory, far: _HostMemory | cuda.Gpu, remote: verbs.Region
) -> Attempt:
    local = loop.register(near.pointer, SIZE)

    def written() -> bytes:
        # A read that follows it through the NIC makes sure that the write has landed.
        loop.move(verbs.READ, replace(local, size=1), remote)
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
        return float(f"{rate:.3g}")

    write = prove(verbs.WRITE, near.put, far.put, written)
    return Attempt(memory, None, write, prove(verbs.READ, far.put, near.put, near.get))


def _compare(how: str, sent: bytes, found: bytes, fill: bytes) -> None:
    if found != sent:
        first = next(offset for offset in range(SIZE) if found[offset] != sent[offset])
        untouched = found[first : first + 64] == fill[first : first + 64]
        rest = "the earlier content is still there" if untouched else "they are not the earlier content either"
        raise Failure(
            COMPARE, f"every completion was good, but the bytes {how} it are wrong from offset {first}; {rest}"
        )
