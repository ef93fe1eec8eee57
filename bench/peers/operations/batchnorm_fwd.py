"""Batchnorm in training: x, scale, bias -> y, mean, inv_std, and the running statistics' update."""

from collections.abc import Callable

import torch
from torch import Tensor

from ..errors import ProblemError
from ..flags import Flags, finite_number
from ..peer import Peer, Tensors
from .batchnorm import read_layer


def peers(flags: Flags) -> dict[str, Peer]:
    layer = read_layer(flags)
    momentum = finite_number("--momentum", flags.text("--momentum", "0.1"))
    if not 0 <= momentum <= 1:
        raise ProblemError(f"--momentum {momentum}: must be from 0 to 1")
    saves = not flags.switch("--no-saved-stats")
    parameters = 2 if flags.switch("--no-running-stats") else 4

    def through(batch_norm: Callable[..., Tensors]) -> Peer:
        def forward(
            x: Tensor,
            scale: Tensor,
            bias: Tensor,
            running_mean: Tensor | None = None,
            running_var: Tensor | None = None,
        ) -> Tensors:
            y, mean, inv_std, *_ = batch_norm(
                x, scale, bias, running_mean, running_var, True, momentum, layer.epsilon
            )
            return (layer.finish(y), mean, inv_std) if saves else (layer.finish(y),)

        return Peer((layer.data, *[layer.parameter] * parameters), forward)

    native = through(torch.ops.aten.native_batch_norm)
    return layer.offer(through(torch.ops.aten.cudnn_batch_norm), native, native)
