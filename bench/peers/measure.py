"""The `measure` command: hands out the jobs and writes each row when its last peer ends."""

import sys
import tempfile
import time
from collections import defaultdict
from contextlib import closing
from functools import partial
from pathlib import Path

from . import worker
from .errors import ProblemError
from .operations import peers_for
from .pool import Failure, Pool
from .results import PeersWriter
from .suite import Line
from .worker import Job


def measure(lines: list[Line], csv_path: Path, compilers: int) -> int:
    """Returns the number of refused lines and failed peers.

    This process must never initialise CUDA: the workers that it forks could not use it.
    """
    began = time.monotonic()
    jobs = [job for row, line in enumerate(lines) for job in _jobs_for(row, line)]
    refused = sorted(set(range(len(lines))) - {job.row for job in jobs})
    with (
        csv_path.open("w", encoding="utf-8", newline="") as file,
        tempfile.TemporaryDirectory(prefix="kiln-peers-") as directory,
    ):
        writer = PeersWriter(file)
        for row in refused:
            writer.write(lines[row], {}, device="")
        lock = Path(directory, "gpu.lock")
        pool: Pool[Job] = Pool(partial(worker.start, lock), partial(worker.run, lock))
        with closing(pool):
            # Loading cuDNN's kernels takes seconds under the lock, so one process does it, once.
            pool.submit([job for job in jobs if not job.compiles], workers=1)
            pool.submit([job for job in jobs if job.compiles], workers=compilers)
            failures = len(refused) + _collect(pool, jobs, lines, writer)
    print(f"{len(lines)} lines, {failures} failures, {time.monotonic() - began:.1f} s wall time")
    return failures


def _jobs_for(row: int, line: Line) -> list[Job]:
    try:
        return [Job(row, line.problem, peer) for peer in peers_for(line.problem)]
    except ProblemError as error:
        print(f"{line.place}: {error}", file=sys.stderr)
        return []


def _collect(pool: Pool[Job], jobs: list[Job], lines: list[Line], writer: PeersWriter) -> int:
    awaited: defaultdict[int, set[str]] = defaultdict(set)
    for job in jobs:
        awaited[job.row].add(job.peer)
    times: defaultdict[int, dict[str, float]] = defaultdict(dict)
    failures = 0
    for job, outcome in pool.outcomes():
        line = lines[job.row]
        if isinstance(outcome, Failure):
            print(f"{line.place}: {job.peer} failed: {outcome.cause}", file=sys.stderr)
            failures += 1
        else:
            times[job.row][job.peer] = outcome
        awaited[job.row].remove(job.peer)
        if not awaited[job.row]:
            writer.write(line, times[job.row], pool.device)
    return failures
