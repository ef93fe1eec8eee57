"""The `measure` command: hands out the jobs and writes each row when its last peer ends."""

import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

from . import worker
from .errors import ProblemError
from .operations import peers_for
from .output import Output
from .pool import Failure, Pool
from .results import PeersWriter
from .suite import Line
from .worker import Job

_MOST_CONVOLVING_COMPILERS = 3


def measure(lines: list[Line], csv_path: Path, compilers: int) -> int:
    """Returns the number of refused lines and failed peers.

    This process must never initialise CUDA: the workers that it forks could not use it.
    """
    began = time.monotonic()
    jobs = [job for row, line in enumerate(lines) for job in _jobs_for(row, line)]
    refused = sorted(set(range(len(lines))) - {job.row for job in jobs})
    with (
        Output(csv_path) as output,
        tempfile.TemporaryDirectory(prefix="kiln-peers-") as directory,
    ):
        writer = PeersWriter(output.file)
        for row in refused:
            writer.write(lines[row], {}, device="")
        lock = Path(directory, "gpu.lock")
        pool: Pool[Job] = Pool(partial(worker.start, lock), partial(worker.run, lock))
        with closing(pool):
            _submit(pool, jobs, compilers)
            failures = len(refused)
            for row, times_us, failed in _finished_rows(pool, jobs, lines):
                writer.write(lines[row], times_us, pool.device)
                output.has_results |= bool(times_us)
                failures += failed
                figures = ", ".join(f"{peer} {time_us:.1f}" for peer, time_us in times_us.items())
                elapsed = time.monotonic() - began
                print(f"[{elapsed:5.1f} s] {lines[row].problem}: {figures}", flush=True)
    print(f"{len(lines)} lines, {failures} failures, {time.monotonic() - began:.1f} s wall time")
    return failures


def _jobs_for(row: int, line: Line) -> list[Job]:
    try:
        return [
            Job(row, line.problem, name, peer.convolves)
            for name, peer in peers_for(line.problem).items()
        ]
    except ProblemError as error:
        print(f"{line.place}: {error}", file=sys.stderr)
        return []


def _submit(pool: Pool[Job], jobs: list[Job], compilers: int) -> None:
    """Loading cuDNN's kernels takes each process seconds under the lock, so few of them do it."""
    convolving = [job for job in jobs if job.compiles and job.convolves]
    share = min(len(convolving), compilers, _MOST_CONVOLVING_COMPILERS)
    pool.submit([job for job in jobs if not job.compiles], workers=1)
    pool.submit(convolving, workers=share)
    others = [job for job in jobs if job.compiles and not job.convolves]
    pool.submit(others, workers=max(1, compilers - share))


def _finished_rows(
    pool: Pool[Job], jobs: list[Job], lines: list[Line]
) -> Iterator[tuple[int, dict[str, float], int]]:
    """Yields each row's number, its peers' times, and how many of its peers failed."""
    awaited: defaultdict[int, set[str]] = defaultdict(set)
    for job in jobs:
        awaited[job.row].add(job.peer)
    times: defaultdict[int, dict[str, float]] = defaultdict(dict)
    failures: Counter[int] = Counter()
    for job, outcome in pool.outcomes():
        if isinstance(outcome, Failure):
            print(f"{lines[job.row].place}: {job.peer} failed: {outcome.cause}", file=sys.stderr)
            failures[job.row] += 1
        else:
            times[job.row][job.column] = min(outcome, times[job.row].get(job.column, outcome))
        awaited[job.row].remove(job.peer)
        if not awaited[job.row]:
            yield job.row, times[job.row], failures[job.row]
