"""A pool of forked processes that outlives the failure of any job.

After a CUDA error a process's context may be unusable, so a worker whose job fails is replaced.
The standard library's pools would go on using it, and hang or give up when one crashes.
"""

import multiprocessing
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Generic, TypeVar

from .errors import PeersError

JobType = TypeVar("JobType")


@dataclass(frozen=True)
class Failure:
    cause: str


@dataclass
class _Worker(Generic[JobType]):
    process: BaseProcess
    queue: deque[JobType]
    job: JobType | None = None  # None until the worker has started.


class Pool(Generic[JobType]):
    """Each worker calls `start` once, for the device's name, and then `run` for each job."""

    def __init__(self, start: Callable[[], str], run: Callable[[JobType], float]) -> None:
        self.device = ""
        self._start = start
        self._run = run
        self._workers: dict[Connection, _Worker[JobType]] = {}
        self._busy: set[Connection] = set()

    def submit(self, jobs: Sequence[JobType], workers: int) -> None:
        """Starts workers that serve these jobs, in order, and no others."""
        queue = deque(jobs)
        for _ in range(min(workers, len(jobs))):
            self._fork(queue)

    def outcomes(self) -> Iterator[tuple[JobType, float | Failure]]:
        """Yields every job as it ends. Raises PeersError if a worker cannot start."""
        while self._busy:
            ready = wait(list(self._busy))
            for connection in self._busy.intersection(ready):
                worker = self._workers[connection]
                message = self._receive(connection)
                if isinstance(message, str):
                    self.device = message
                elif worker.job is None:
                    assert isinstance(message, Failure)
                    raise PeersError(f"cannot use the GPU: {message.cause}")
                else:
                    yield worker.job, message
                if isinstance(message, Failure):
                    self._replace(connection)
                else:
                    self._assign(connection)

    def close(self) -> None:
        """Idle workers live until now, because destroying a context would disturb a timing."""
        for worker in self._workers.values():
            worker.process.kill()
        for connection in list(self._workers):
            self._remove(connection)

    def _fork(self, queue: deque[JobType]) -> None:
        ours, theirs = multiprocessing.Pipe()
        process = multiprocessing.get_context("fork").Process(target=self._serve, args=(theirs,))
        self._workers[ours] = _Worker(process, queue)
        self._busy.add(ours)
        process.start()
        theirs.close()

    def _serve(self, parent: Connection) -> None:
        # Without these inherited ends, a worker sees its pipe close when the parent is killed.
        for connection in self._workers:
            connection.close()
        with suppress(EOFError, ConnectionError, KeyboardInterrupt):
            parent.send(_attempt(self._start))
            while True:
                parent.send(_attempt(self._run, parent.recv()))

    def _receive(self, connection: Connection) -> str | float | Failure:
        try:
            message: str | float | Failure = connection.recv()
        except (EOFError, ConnectionError):
            process = self._workers[connection].process
            process.join()
            return Failure(f"the worker process ended with status {process.exitcode}")
        return message

    def _assign(self, connection: Connection) -> None:
        worker = self._workers[connection]
        if not worker.queue:
            self._busy.remove(connection)
            return
        worker.job = worker.queue.popleft()
        with suppress(ConnectionError):  # A dead worker is reported when its pipe is next read.
            connection.send(worker.job)

    def _replace(self, connection: Connection) -> None:
        queue = self._workers[connection].queue
        self._remove(connection)
        if queue:
            self._fork(queue)

    def _remove(self, connection: Connection) -> None:
        process = self._workers.pop(connection).process
        process.kill()
        process.join()
        self._busy.discard(connection)
        connection.close()


def _attempt(function: Callable[..., object], *arguments: object) -> object:
    try:
        return function(*arguments)
    except Exception as error:
        return Failure(f"{type(error).__name__}: {str(error).strip()}")
