"""Batchnorm in inference: x, scale, bias, running_mean, running_var -> y."""

from collections.abc import Callable

import torch
from torch import Tensor

from ..flags import Flags
from ..peer import Peer, Tensors
from .batchnorm import read_layer


def peers(flags: Flags) -> dict[str, Peer]:
    layer = read_layer(flags)

    def through(batch_norm: Callable[..., Tensors]) -> Peer:
        def infer(*operands: Tensor) -> Tensors:
            return (layer.finish(batch_norm(*operands, False, 0.0, layer.epsilon)[0]),)

        return Peer((layer.data, *[layer.parameter] * 4), infer, prepare=_with_positive_variance)

    native = through(torch.ops.aten.native_batch_norm)
    return layer.offer(through(torch.ops.aten.cudnn_batch_norm), native, native)


def _with_positive_variance(*operands: Tensor) -> Tensors:
    return *operands[:-1], operands[-1].abs()
