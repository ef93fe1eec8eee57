"""One network run in some ways, for benchmark.py: compiling it, warming it up and timing it."""

import gc
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from networks import NETWORKS, channels_last, make_batches
from steps import Step, milliseconds
from torch import nn


def _convert(network: nn.Module) -> nn.Module:
    import kiln_torch  # Late, so that stock PyTorch's processes are without it.

    return kiln_torch.convert(network)


WAYS: dict[str, Callable[[nn.Module], nn.Module]] = {
    "stock": lambda network: network,
    "convert": _convert,
    "compile": torch.compile,
    "backend": lambda network: torch.compile(network, backend="kiln"),
}


@dataclass(frozen=True)
class Case:
    network: str
    trains: bool
    batch: int

    def __str__(self) -> str:
        return f"{self.network} {'training' if self.trains else 'inference'} {self.batch}"


class Figures(NamedTuple):
    loop_ms: float
    graph_ms: float
    peak_gb: float  # over what is held between steps


class Trial:
    def __init__(self, case: Case, way: str) -> None:
        torch.manual_seed(0)
        torch.backends.cudnn.benchmark = True
        make, (_, *lengths) = NETWORKS[case.network]
        network = make().to("cuda", memory_format=channels_last(1 + len(lengths)))
        self._plain = network.train(case.trains)
        self._network = WAYS[way](network)
        (self._batch,) = make_batches((case.batch, *lengths), 1, "cuda")
        self.step = Step(self._network, self._batch, graph=False)

    def search(self) -> None:
        """cuDNN's search for each layer, which is nearly all work of the host's."""
        Step(self._plain, self._batch, graph=False)()
        self._plain.zero_grad()
        release_memory()

    def warm_up(self, gpu: AbstractContextManager[Any]) -> None:
        """Compiles both passes, and only then takes the GPU, for Inductor to tune its kernels."""
        with (
            ExitStack() as held,
            torch._functorch.config.patch(force_non_lazy_backward_lowering=True),
        ):
            turns = [gpu]

            def take(*_: object) -> None:
                if turns:
                    held.enter_context(turns.pop())

            if self._network is self._plain:
                take()
            torch._dynamo.on_compile_end(take)
            self.step()
            take()
            self.step()
            release_memory()

    def measure(self, count: int) -> Figures:
        """Each time is the median of rounds of `count` steps."""
        self.step()
        self._network.zero_grad()
        torch.cuda.reset_peak_memory_stats()
        held = torch.cuda.memory_allocated()
        self.step()
        peak = (torch.cuda.max_memory_allocated() - held) / 1e9
        loop = milliseconds({"": self.step}, count)[""]
        release_memory()
        graph = milliseconds({"": Step(self._network, self._batch)}, count)[""]
        self._network.zero_grad()  # The gradients are in the graph's memory.
        release_memory()
        return Figures(loop, graph, peak)


def release_memory() -> None:
    """Other processes need it."""
    torch.cuda.synchronize()
    gc.collect(1)
    torch.cuda.empty_cache()
