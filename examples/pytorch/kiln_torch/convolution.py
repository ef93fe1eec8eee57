"""A convolution whose weight gradient is Kiln's. Its output and other gradients are PyTorch's."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from . import abi
from .library import Operation

LAYERS = (nn.Conv1d, nn.Conv2d, nn.Conv3d)

_WEIGHT_GRADIENT = Operation("conv_bwd_weight", abi.ConvBwdWeightDesc, abi.ConvBwdWeightBuffers)


class Convolution(nn.Module):
    """Stands in for `layer`, whose parameters it shares under the same names."""

    def __init__(self, layer: Any) -> None:
        super().__init__()
        if layer.padding_mode != "zeros" or isinstance(layer.padding, str):
            raise ValueError(f"{layer}: the padding must be zeros, and given in numbers")
        self.weight, self.bias = layer.weight, layer.bias
        # The last arguments of torch.convolution and of its backward pass.
        axes = len(layer.stride)
        self.geometry = layer.stride, layer.padding, layer.dilation, False, [0] * axes, layer.groups

    def forward(self, x: Tensor) -> Tensor:
        if torch.is_autocast_enabled(x.device.type):
            x = x.to(torch.get_autocast_dtype(x.device.type))
        return _Convolution.apply(x, self.weight, self.bias, self.geometry)


class _Convolution(torch.autograd.Function):
    """The weights are narrowed in here, so that their gradient is never rounded to x's type."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None, geometry: Any) -> Tensor:
        ctx.geometry, ctx.weight_dtype = geometry, weight.dtype
        weight = weight.to(x.dtype)
        ctx.save_for_backward(x, weight)
        return torch.convolution(x, weight, None if bias is None else bias.to(x.dtype), *geometry)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
        x, weight = ctx.saved_tensors
        needs_dx, needs_dw, needs_dbias, _ = ctx.needs_input_grad
        dx = dw = dbias = None
        if needs_dx or needs_dbias:
            dx, _, dbias = torch.ops.aten.convolution_backward(
                dy, x, weight, [len(weight)], *ctx.geometry, [needs_dx, False, needs_dbias]
            )
        if needs_dw:
            strides, pads, dilations, _, _, groups = ctx.geometry
            dw = torch.empty_like(weight, dtype=ctx.weight_dtype)
            window = {"strides": strides, "dilations": dilations, "pads": pads, "pads_end": pads}
            _WEIGHT_GRADIENT.run({"x": x, "dy": dy, "dw": dw}, **window, groups=groups)
        return dx, dw, dbias, None
