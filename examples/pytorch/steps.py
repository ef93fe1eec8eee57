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


def _loss(output: Tensor | dict[str, Tensor], labels: Tensor) -> Tensor:
    """Where the output is an image, each of its pixels has the sample's label."""
    scores = output["out"] if isinstance(output, dict) else output
    if scores.dim() == 4:
        labels = (labels % scores.shape[1]).view(-1, 1, 1).expand_as(scores[:, 0])
    return nn.functional.cross_entropy(scores, labels)


def backpropagate(network: nn.Module, batch: Batch) -> Tensor:
    """Replaces the parameters' gradients, and returns the loss."""
    network.zero_grad()
    with autocast(batch.images):
        loss = _loss(network(batch.images), batch.labels)
    loss.backward()
    return loss.detach()


class Step:
    """Forward, backward and SGD with momentum on one batch, or only forward if in eval().

    On a GPU a call replays a graph, unless `graph` is False.
    """

    def __init__(self, network: nn.Module, batch: Batch, *, graph: bool = True) -> None:
        self._network, self._batch = network, batch
        self._optimizer = torch.optim.SGD(network.parameters(), 0.01, momentum=0.9, fused=True)
        self._graph = self._capture() if graph and batch.images.is_cuda else None

    def __call__(self) -> Tensor:
        """Returns the loss before the update, or in eval() the output."""
        if self._graph is None:
            self._run()
        else:
            self._graph.replay()
        return self._result

    def _run(self) -> None:
        if not self._network.training:
            with torch.no_grad(), autocast(self._batch.images):
                self._result = self._network(self._batch.images)
            return
        self._result = backpropagate(self._network, self._batch)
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


def milliseconds(steps: Mapping[str, Step], count: int = _STEPS_IN_ROUND) -> dict[str, float]:
    """The median time of each step. They take turns, so that a drifting clock favours none."""
    times: dict[str, list[float]] = {name: [] for name in steps}
    for _ in range(_ROUNDS):
        for name, step in steps.items():
            start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
            step()
            start.record()
            for _ in range(count):
                step()
            end.record()
            end.synchronize()
            times[name].append(start.elapsed_time(end) / count)
    return {name: statistics.median(rounds) for name, rounds in times.items()}


def print_profile(step: Step) -> None:
    """Prints each kernel's total time and number of launches in one step."""
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profiler:
        step()
        torch.cuda.synchronize()
    for kernel in sorted(profiler.key_averages(), key=lambda kernel: -kernel.device_time_total):
        print(f"{kernel.device_time_total:9.0f} us {kernel.count:4}  {kernel.key[:160]}")
