"""Times a peer as kiln-bench times Kiln: replays of a CUDA graph over rotating operands."""

import math
import statistics
import time
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import torch

from .peer import Operand, Peer, Tensors

DEVICE = torch.device("cuda", 0)

_L2_MULTIPLE = 4
# Bounds the work on tiny problems, whose time is that of a launch wherever their data is.
_MOST_SETS = 1024
# A replay lasts at least this long, so that the cost of launching it disappears.
_REPLAY_US = 1_000
_BUDGET_US = 8_000
_FEWEST_REPLAYS = 3
_MOST_REPLAYS = 9
# Matrix work, and so the search for a kernel, lowers the clock for some milliseconds.
_REST_SECONDS = 0.012


def open_device() -> str:
    """Creates this process's CUDA context, and returns the GPU's name."""
    torch.backends.cudnn.benchmark = True
    torch.backends.cuda.matmul.allow_tf32 = False
    torch.empty(1, device=DEVICE).normal_()
    torch.cuda.synchronize()
    return str(torch.cuda.get_device_name(DEVICE))


def make_operand_sets(peer: Peer) -> list[Tensors]:
    """Makes enough sets of random inputs that the inputs alone exceed the L2 four times."""
    cache_bytes = torch.cuda.get_device_properties(DEVICE).L2_cache_size
    set_bytes = sum(operand.size_bytes for operand in peer.inputs if operand.is_read)
    count = min(max(2, math.ceil(_L2_MULTIPLE * cache_bytes / set_bytes)), _MOST_SETS)
    unread = {operand: operand.empty(DEVICE) for operand in peer.inputs if not operand.is_read}

    def make(operand: Operand) -> torch.Tensor:
        return operand.empty(DEVICE).normal_() if operand.is_read else unread[operand]

    sets = [peer.prepare(*map(make, peer.inputs)) for _ in range(count)]
    torch.cuda.synchronize()
    return sets


def release_operand_sets(sets: list[Tensors]) -> None:
    """Gives the memory back to the driver, for the other processes to use."""
    sets.clear()
    torch.cuda.empty_cache()


def median_call_us(call: Callable[..., Any], sets: list[Tensors]) -> float:
    call(*sets[0])  # cuDNN's search and Triton's autotuning happen here, outside the capture.
    graph = _capture(call, sets, rotations=1)
    (rotation_us,) = _replay_times_us(graph, 1)
    rotations = math.ceil(_REPLAY_US / rotation_us)
    if rotations > 1:
        graph = _capture(call, sets, rotations)
    affordable = int(_BUDGET_US / (rotations * rotation_us))
    replays = min(max(_FEWEST_REPLAYS, affordable), _MOST_REPLAYS)
    time.sleep(_REST_SECONDS)
    return statistics.median(_replay_times_us(graph, replays)) / (rotations * len(sets))


def _capture(call: Callable[..., Any], sets: list[Tensors], rotations: int) -> torch.cuda.CUDAGraph:
    # An output that is dropped at once is reused by the next call, and never leaves the L2.
    # After the capture, the graph's own memory pool keeps the addresses valid.
    outputs: list[Any] = [None] * len(sets)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(rotations):
            for index, operands in enumerate(sets):
                outputs[index] = call(*operands)
    return graph


def _replay_times_us(graph: torch.cuda.CUDAGraph, replays: int) -> list[float]:
    """Queues the replays behind an untimed one, so that the GPU does not wait for the CPU."""
    event_type: Any = torch.cuda.Event
    ends = [event_type(enable_timing=True) for _ in range(replays + 1)]
    for end in ends:
        graph.replay()
        end.record()
    torch.cuda.synchronize()
    return [1000 * start.elapsed_time(end) for start, end in pairwise(ends)]
