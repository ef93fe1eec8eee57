"""The end of a residual block in one pass over memory: the catalog's `add_relu`."""

from typing import Any

import torch
from torch import Tensor

from .library import run_function


def add_relu(a: Tensor, b: Tensor) -> Tensor:
    """max(a + b, 0)."""
    return _AddRelu.apply(*torch.broadcast_tensors(a, b))


class _AddRelu(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, a: Tensor, b: Tensor) -> Tensor:
        out = torch.empty_like(a, dtype=torch.result_type(a, b))
        run_function("add_relu", (a, b), (out,))
        ctx.save_for_backward(out)
        return out

    @staticmethod
    def backward(ctx: Any, dout: Tensor) -> tuple[Tensor, Tensor]:
        gradient = torch.ops.aten.threshold_backward(dout, *ctx.saved_tensors, 0)
        return gradient, gradient
