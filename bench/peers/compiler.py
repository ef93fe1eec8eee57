"""Runs torch.compile's compilation apart from the first execution of its result.

torch.compile compiles within the first call, and goes straight on to autotune and launch the
kernels. The compilation takes seconds and needs only the CPU; the rest needs the GPU to itself.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import torch

from .peer import Tensors


class _StoppedBeforeLaunchError(Exception):
    """Unwinds the first call once its graph has been compiled."""


def compile_without_running(function: Callable[..., Any], example: Tensors) -> Callable[..., Any]:
    """Compiles with Inductor's defaults. Autotuning happens in the first call of the result."""
    # Imported late: only PyTorch's core is known to leave CUDA alone, as a forking parent must.
    from torch._inductor.compile_fx import compile_fx

    may_launch = False

    def gated_inductor(graph: torch.fx.GraphModule, inputs: list[Any]) -> Callable[..., Any]:
        kernels: Any = compile_fx(graph, inputs)

        def launch(*arguments: Any) -> Any:
            if not may_launch:
                raise _StoppedBeforeLaunchError
            return kernels(*arguments)

        return launch

    # Problems share code objects, so they would otherwise add up to the recompilation limit.
    torch.compiler.reset()
    compiled: Callable[..., Any] = torch.compile(
        function, backend=gated_inductor, dynamic=False, fullgraph=True
    )
    with suppress(_StoppedBeforeLaunchError):
        compiled(*example)
    may_launch = True
    return compiled
