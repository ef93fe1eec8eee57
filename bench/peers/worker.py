"""What a worker process does: times one peer on one line, holding the lock for all GPU work."""

import os
from dataclasses import dataclass
from pathlib import Path

import torch

from . import timing
from .compiler import compile_without_running
from .lock import hold
from .operations import peers_for


@dataclass(frozen=True)
class Job:
    row: int
    problem: str
    peer: str
    convolves: bool

    @property
    def column(self) -> str:
        return self.peer.partition(",")[0]

    @property
    def compiles(self) -> bool:
        return self.column == "compile"


def start(lock: Path) -> str:
    """Prepares a newly forked process, and returns its GPU's name."""
    # The workers already fill the cores; each would otherwise start a pool of its own.
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
    torch.set_num_threads(1)
    # Creating a context is slow and would disturb a timing, but not another creation.
    with hold(lock, shared=True):
        return timing.open_device()


def run(lock: Path, job: Job) -> float:
    """Returns the time of one call, in microseconds."""
    peer = peers_for(job.problem)[job.peer]
    torch.backends.cudnn.allow_tf32 = peer.allows_tf32
    with hold(lock):
        sets = timing.make_operand_sets(peer)
        if not job.compiles:
            time_us = timing.median_call_us(peer.call, sets)
            timing.release_operand_sets(sets)
            return time_us
    compiled = compile_without_running(peer.call, sets[0])
    with torch.compiler.set_stance("fail_on_recompile"), hold(lock):
        time_us = timing.median_call_us(compiled, sets)
        timing.release_operand_sets(sets)
        return time_us
