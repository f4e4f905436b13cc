"""Runs the proof of one GPU's pairs, and loads its libraries, in a process of its own."""

from __future__ import annotations

import multiprocessing
import os
import time
from collections.abc import Collection, Sequence
from functools import partial

from ..model.rail_kinds import RailKind
from . import cuda, verbs, worker
from .native import LOAD, Failure, Library
from .proof import HOST, Attempt, Order, attempts

# The first thing that is told of each pair.
_BEGINNING = Attempt(HOST)


def prove(orders: Sequence[Order], uuid: str, cpus: Collection[int], seconds: float) -> list[list[Attempt]]:
    """The attempts of each order. `cpus` are those near the NICs, and each pair may take `seconds`."""
    found: list[list[Attempt]] = []
    # After a failure, a new process takes the pairs that are left.
    while rest := orders[len(found) :]:
        prover = worker.Worker(partial(attempts, rest), [uuid], cpus)
        _follow(prover, seconds)
        found += _by_pair(prover)
    return found


def _follow(prover: worker.Worker[Attempt], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while prover.running:
        if not prover.reader.poll(max(deadline - time.monotonic(), 0)):
            prover.end(worker.hung(seconds))
            return
        prover.listen()
        if prover.told[-1:] == [_BEGINNING]:
            deadline = time.monotonic() + seconds


def _by_pair(prover: worker.Worker[Attempt]) -> list[list[Attempt]]:
    pairs: list[dict[str, Attempt]] = []
    for attempt in prover.told or [_BEGINNING]:
        if attempt == _BEGINNING:
            pairs.append({})
        pairs[-1][attempt.memory] = attempt
    if prover.failure:
        last = next(reversed(pairs[-1]))
        pairs[-1][last] = Attempt(last, prover.failure)
    return [[attempt for attempt in own.values() if attempt.failure or attempt.read_gbps] for own in pairs]


def load_libraries(kind: RailKind) -> Failure | None:
    """Why one of the proof's libraries cannot be loaded. Loading them makes neither a GPU nor a NIC work."""
    for name in filter(None, (verbs.LIBRARY, kind.library, cuda.LIBRARY)):
        if detail := _why_unloadable(name):
            return Failure(LOAD, detail, library=name)
    return None


def _why_unloadable(name: str) -> str:
    """In a process of its own, since a library that is cut short kills the one that loads it."""
    reader, writer = multiprocessing.Pipe(duplex=False)
    if not (pid := os.fork()):
        try:
            worker.silence()
            Library(name)
            writer.send("")
        except Failure as failure:
            writer.send(failure.detail)
        finally:
            os._exit(0)
    writer.close()
    with reader:
        try:
            detail: str = reader.recv()
        except EOFError:
            detail = "it is damaged, and killed the process that loaded it"
    os.waitpid(pid, 0)
    return detail
