"""The worker pool and its lock, with jobs that need no GPU."""

import os
import tempfile
import time
import unittest
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

from bench.peers.errors import PeersError
from bench.peers.lock import hold
from bench.peers.pool import Failure, Pool


def run_job(directory: Path, job: str) -> float:
    with hold(directory / "lock"):
        if job == "crash":
            os._exit(3)
        if job == "raise":
            raise ValueError("no such kernel")
        marker = directory / "in-use"
        marker.touch(exist_ok=False)
        time.sleep(0.01)
        marker.unlink()
    return float(job)


def run_all(jobs: list[str], workers: int, start: Callable[[], str]) -> dict[str, float | Failure]:
    with tempfile.TemporaryDirectory() as directory:
        pool: Pool[str] = Pool(start, partial(run_job, Path(directory)))
        with closing(pool):
            pool.submit(jobs, workers)
            return dict(pool.outcomes())


class PoolTest(unittest.TestCase):
    def test_jobs_never_overlap_under_the_lock(self) -> None:
        jobs = [str(number) for number in range(12)]
        self.assertEqual(run_all(jobs, 4, lambda: "GPU"), {job: float(job) for job in jobs})

    def test_failures_do_not_stop_the_run(self) -> None:
        self.assertEqual(
            run_all(["crash", "1", "raise", "2"], 1, lambda: "GPU"),
            {
                "crash": Failure("the worker process ended with status 3"),
                "1": 1.0,
                "raise": Failure("ValueError: no such kernel"),
                "2": 2.0,
            },
        )

    def test_no_device_stops_the_run(self) -> None:
        def start() -> str:
            raise RuntimeError("no driver")

        with self.assertRaisesRegex(PeersError, "no driver"):
            run_all(["1", "2"], 2, start)
