"""Batchnorm backward: x, dy, scale, mean, inv_std -> dx, dscale, dbias.

With an activation, each peer takes its cheapest way to that function's input as a last operand:
cuDNN and eager PyTorch are given it, and torch.compile the bias, from which it works it out again.
"""

import torch
from torch import Tensor

from ..flags import Flags
from ..peer import Peer, Tensors
from .batchnorm import Layer, read_layer


def peers(flags: Flags) -> dict[str, Peer]:
    layer = read_layer(flags)
    saved = flags.choice("--stats", ("saved", "recompute"), "saved") == "saved"
    data, parameter = layer.data, layer.parameter
    y, bias = ((data,), (parameter,)) if layer.activation else ((), ())
    axes = [0, *range(2, len(data.shape))]

    def eager(
        x: Tensor, dy: Tensor, scale: Tensor, mean: Tensor, inv_std: Tensor, y: Tensor | None = None
    ) -> Tensors:
        dx, dscale, dbias = torch.ops.aten.native_batch_norm_backward(
            _mask(layer, dy, y),
            x,
            scale,
            None,
            None,
            mean,
            inv_std,
            True,
            layer.epsilon,
            [True] * 3,
        )
        return dx.contiguous(memory_format=data.layout), dscale, dbias

    def fusible(
        x: Tensor, dy: Tensor, scale: Tensor, mean: Tensor, inv_std: Tensor, *bias: Tensor
    ) -> Tensors:
        if not bias:
            return eager(x, dy, scale, mean, inv_std)
        channels = [-1] + [1] * (x.dim() - 2)
        y = (x - mean.view(channels)) * (inv_std * scale).view(channels) + bias[0].view(channels)
        return eager(x, _mask(layer, dy.to(y.dtype), y).to(dy.dtype), scale, mean, inv_std)

    def eager_recomputing(x: Tensor, dy: Tensor, scale: Tensor, *y: Tensor) -> Tensors:
        mean, inv_std = torch.batch_norm_stats(x, layer.epsilon)
        return eager(x, dy, scale, mean, inv_std, *y)

    def fusible_recomputing(x: Tensor, dy: Tensor, scale: Tensor, *bias: Tensor) -> Tensors:
        variance, mean = torch.var_mean(x.to(scale.dtype), axes, correction=0)
        return fusible(x, dy, scale, mean, torch.rsqrt(variance + layer.epsilon), *bias)

    if not saved:  # cuDNN is absent: PyTorch's binding demands the saved statistics.
        return {
            "eager": Peer((data, data, parameter, *y), eager_recomputing),
            "compile": Peer((data, data, parameter, *bias), fusible_recomputing),
        }
    inputs = (data, data, parameter, parameter, parameter)
    return layer.offer(_cudnn(layer), Peer(inputs + y, eager), Peer(inputs + bias, fusible))


def _mask(layer: Layer, dy: Tensor, y: Tensor | None) -> Tensor:
    return layer.activation.backward(dy, y) if layer.activation and y is not None else dy


def _cudnn(layer: Layer) -> Peer:
    def forward(x: Tensor, dy: Tensor, scale: Tensor, bias: Tensor) -> Tensors:
        # The persistent channels-last kernels need the reserve space of a real forward pass.
        y, mean, inv_std, reserve = torch.ops.aten.cudnn_batch_norm(
            x, scale, bias, None, None, True, 0.0, layer.epsilon
        )
        saved = (x, dy, scale, mean, inv_std, reserve)
        return (*saved, y) if layer.activation else saved

    def backward(
        x: Tensor,
        dy: Tensor,
        scale: Tensor,
        mean: Tensor,
        inv_std: Tensor,
        reserve: Tensor,
        y: Tensor | None = None,
    ) -> Tensors:
        dx, dscale, dbias = torch.ops.aten.cudnn_batch_norm_backward(
            x, _mask(layer, dy, y), scale, None, None, mean, inv_std, layer.epsilon, reserve
        )
        return dx.contiguous(memory_format=layer.data.layout), dscale, dbias

    inputs = (layer.data, layer.data, layer.parameter, layer.parameter)
    return Peer(inputs, backward, prepare=forward)
