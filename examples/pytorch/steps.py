"""A training step under bf16 autocast: its capture in a CUDA graph, its time and its profile."""

import statistics
from collections.abc import Mapping
from typing import Any

import torch
from networks import Batch
from torch import Tensor, nn

_WARM_UP_STEPS = 3
_ROUNDS = 5
_STEPS_IN_ROUND = 10


def autocast(x: Tensor) -> torch.autocast:
    """Lowers f32 to bf16, and leaves f64 as it is."""
    enabled = x.dtype != torch.float64
    return torch.autocast(x.device.type, torch.bfloat16, enabled, cache_enabled=False)


def backpropagate(network: nn.Module, batch: Batch) -> Tensor:
    """Replaces the parameters' gradients, and returns the loss."""
    network.zero_grad()
    with autocast(batch.images):
        loss = nn.functional.cross_entropy(network(batch.images), batch.labels)
    loss.backward()
    return loss.detach()


class Step:
    """Forward, backward and SGD with momentum on one batch. On a GPU, a call replays a graph."""

    def __init__(self, network: nn.Module, batch: Batch) -> None:
        self._network, self._batch = network, batch
        self._optimizer = torch.optim.SGD(network.parameters(), 0.01, momentum=0.9, fused=True)
        self._graph = self._capture() if batch.images.is_cuda else None

    def __call__(self) -> Tensor:
        """Returns the loss before the update."""
        if self._graph is None:
            self._run()
        else:
            self._graph.replay()
        return self._loss

    def _run(self) -> None:
        self._loss = backpropagate(self._network, self._batch)
        self._optimizer.step()

    def _capture(self) -> torch.cuda.CUDAGraph:
        initial = {name: value.clone() for name, value in self._network.state_dict().items()}
        stream: Any = torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):  # cuDNN searches, and Kiln makes its plans.
            for _ in range(_WARM_UP_STEPS):
                self._run()
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, stream=stream):
            self._run()
        # Undoes the warm-up, so that all the training is the graph's.
        self._network.load_state_dict(initial)
        for state in self._optimizer.state.values():
            state["momentum_buffer"].zero_()
        return graph


def milliseconds(steps: Mapping[str, Step]) -> dict[str, float]:
    """The median time of each step. They take turns, so that a drifting clock favours none."""
    times: dict[str, list[float]] = {name: [] for name in steps}
    for _ in range(_ROUNDS):
        for name, step in steps.items():
            start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
            step()
            start.record()
            for _ in range(_STEPS_IN_ROUND):
                step()
            end.record()
            end.synchronize()
            times[name].append(start.elapsed_time(end) / _STEPS_IN_ROUND)
    return {name: statistics.median(rounds) for name, rounds in times.items()}


def print_profile(step: Step) -> None:
    """Prints each kernel's total time and number of launches in one step."""
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profiler:
        step()
        torch.cuda.synchronize()
    for kernel in sorted(profiler.key_averages(), key=lambda kernel: -kernel.device_time_total):
        print(f"{kernel.device_time_total:9.0f} us {kernel.count:4}  {kernel.key[:160]}")
