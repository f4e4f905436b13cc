"""Finds each run of a program in a text. The text is ok only if all of them are."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from .launchers import Source, by_source

_PROGRAMS = (
    r"(?:\w+_(?:bw|lat|perf|perf_mpi)|\w*sanity|\w*copybw|dpdk-test-gpudev|bfb-install"
    r"|mpirun|mpiexec|srun|numactl|taskset|stdbuf)"
)
# What shells and launchers say of a program that died or never started. A missing file counts only if it is the
# program: login scripts and NCCL's search for plugins miss files on healthy hosts.
_ABORTED = re.compile(
    r"Segmentation fault|\(core dumped\)|terminate called|error while loading shared libraries|symbol lookup error"
    r"|version \S+ not found \(required by"
    r"|(?:^|: |\d +)(?:Killed|Terminated|Aborted|Bus error|Illegal instruction|Floating point exception)(?:$|  |: \d)"
    rf"|\b{_PROGRAMS}\W?: (?:(?:command )?not found|No such file|Permission denied|cannot execute)"
    rf"|command not found: {_PROGRAMS}|^\^C|ssh: (?:connect to host|Could not resolve)|Permission denied \(publickey"
    r"|Host key verification failed|^(?:FAILED|UNREACHABLE)(?:!| \|)|command terminated with exit code"
    r"|^(?:pdsh@\S+|clush): .*(?:exited with|killed by signal|command timeout)"
    r"|srun: error: .*(?:tasks? [\d,-]+: |Unable to (?:allocate|create)|launch failed)|execve\(\): "
    r"|\*\*\* (?:STEP|JOB) .* CANCELLED|Process received signal|noticed that process rank|Primary job +terminated"
    r"|processes exited with non-zero status|(?:run|exec|RTE) was unable to|not enough slots available"
    r"|An error occurred in MPI_|MPI_ABORT was invoked|BAD TERMINATION OF ONE"
)


@dataclass(frozen=True)
class Program:
    # The figures of some lines, with `ok`.
    read: Callable[[list[str]], dict[str, Any]]
    # The start of lines that only this program prints.
    own: re.Pattern[str]
    # Words that a run prints at most once, so that seeing the same ones again means another run.
    once: re.Pattern[str]
    # A line that every whole run prints, and lines that after it can only be the next run's.
    goal: re.Pattern[str]
    opening: re.Pattern[str]
    # For an MPI job, in which one rank prints the result: what the others print.
    others: re.Pattern[str] | None = None
    # Applied to each source's lines before all else.
    prepare: Callable[[list[str]], list[str]] = list


def judge(text: str, program: Program) -> dict[str, Any]:
    """The figures of the whole text. `runs` has each run's, where there are several."""
    streams = {source: program.prepare(output) for source, output in by_source(text, program.own).items()}
    speakers = {source for source, output in streams.items() if any(map(program.own.match, output))}
    jobs = {(source.place, source.job) for source in speakers}
    runs = [
        {"source": str(source) or None, **_reading(run, program, whole)}
        for source, output in streams.items()
        if source in speakers or not _is_bystander(source, output, program, jobs)
        for run, whole in _split(output, program)
    ]
    everything = [line for output in streams.values() for line in output]
    return {**_reading(everything, program, all(run["ok"] for run in runs)), "runs": runs if len(runs) > 1 else []}


def _reading(output: list[str], program: Program, whole: bool) -> dict[str, Any]:
    figures, aborted = program.read(output), [line for line in output if _ABORTED.search(line)]
    return {**figures, "ok": figures["ok"] and whole and not aborted, "aborted": aborted}


def _is_bystander(source: Source, output: list[str], program: Program, jobs: set[tuple[str, str]]) -> bool:
    """Whether a source that shows no run owes none. Its errors still count for the whole text."""
    if source == Source():
        return True
    if any(place == source.place for place, _job in jobs) and not source.rank:
        return True
    if program.others is None:
        return False
    return (source.place, source.job) in jobs if source.rank else any(map(program.others.search, output))


def _split(output: list[str], program: Program) -> Iterator[tuple[list[str], bool]]:
    """Each run, and whether it reached its goal.

    Runs that overlap, as a server's and a client's in one terminal do, stay together and must all reach it.
    """
    start = begun = reached = 0
    seen: Counter[str] = Counter()
    for index, line in enumerate(output):
        mark = program.once.search(line)
        if reached >= max(begun, 1) and ((mark and mark[0] in seen) or program.opening.match(line)):
            yield output[start:index], True
            start, begun, reached, seen = index, 0, 0, Counter()
        if mark:
            seen[mark[0]] += 1
            begun = max(begun, seen[mark[0]])
        reached += bool(program.goal.search(line))
    yield output[start:], reached >= begun
