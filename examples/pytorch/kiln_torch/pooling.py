"""Max, average and global pooling over one to three axes."""

import math
from ctypes import byref, c_int64
from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from . import abi
from .library import Operation, call, describe

# Each tuple is in order of the number of axes.
_MAX = (nn.MaxPool1d, nn.MaxPool2d, nn.MaxPool3d)
_AVERAGE = (nn.AvgPool1d, nn.AvgPool2d, nn.AvgPool3d)
_GLOBAL_MAX = (nn.AdaptiveMaxPool1d, nn.AdaptiveMaxPool2d, nn.AdaptiveMaxPool3d)
_GLOBAL_AVERAGE = (nn.AdaptiveAvgPool1d, nn.AdaptiveAvgPool2d, nn.AdaptiveAvgPool3d)
LAYERS = _MAX + _AVERAGE + _GLOBAL_MAX + _GLOBAL_AVERAGE

_FORWARD = Operation("pool_fwd", abi.PoolFwdDesc, abi.PoolFwdBuffers)
_BACKWARD = Operation("pool_bwd", abi.PoolBwdDesc, abi.PoolBwdBuffers)


class Pool(nn.Module):
    """Stands in for `layer`. An adaptive layer must have an output size of 1."""

    def __init__(self, layer: Any) -> None:
        super().__init__()
        self.axes = LAYERS.index(type(layer)) % 3 + 1
        for option in ("return_indices", "divisor_override"):
            if getattr(layer, option, None):
                raise ValueError(f"{layer}: {option} is not supported")
        self.mode = abi.POOL_MAX if isinstance(layer, _MAX + _GLOBAL_MAX) else abi.POOL_AVG
        counts_pad = getattr(layer, "count_include_pad", True)
        self.divisor = abi.POOL_INCLUDE_PAD if counts_pad else abi.POOL_EXCLUDE_PAD
        self.window = self._window_of(layer)

    def _per_axis(self, value: int | tuple[int, ...]) -> tuple[int, ...]:
        values = (value,) if isinstance(value, int) else tuple(value)
        return values * self.axes if len(values) == 1 else values

    def _window_of(self, layer: Any) -> abi.PoolWindow | None:
        """None is a global window, which takes its lengths from each input."""
        if isinstance(layer, _GLOBAL_MAX + _GLOBAL_AVERAGE):
            if set(self._per_axis(layer.output_size)) != {1}:
                raise ValueError(f"{layer}: output_size must be 1")
            return None
        return abi.PoolWindow(
            lengths=self._per_axis(layer.kernel_size),
            strides=self._per_axis(layer.stride),
            dilations=self._per_axis(getattr(layer, "dilation", 1)),
            pads_begin=self._per_axis(layer.padding),
            pads_end=self._per_axis(layer.padding),
            rounding=abi.POOL_CEIL if layer.ceil_mode else abi.POOL_FLOOR,
        )

    def forward(self, x: Tensor) -> Tensor:
        if x.dim() != self.axes + 2:
            raise ValueError(f"x has rank {x.dim()}: expected N, C and {self.axes} spatial axes")
        window = self.window or abi.PoolWindow(lengths=tuple(x.shape[2:]))
        return _Pool.apply(x, window, self.mode, self.divisor)


class _Pool(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, window: abi.PoolWindow, mode: int, divisor: int) -> Tensor:
        lengths = (c_int64 * x.dim())()
        call("pool_output_lengths", byref(describe(x)), byref(window), lengths)
        order = (0, *range(2, x.dim()), 1) if x.stride(1) == 1 else tuple(range(x.dim()))
        y = torch.empty_permuted(tuple(lengths), order, dtype=x.dtype, device=x.device)
        indices = None
        if mode == abi.POOL_MAX and ctx.needs_input_grad[0]:
            # A place in the window mostly fits a byte, where PyTorch's own indices take eight.
            fits = math.prod(window.lengths[: x.dim() - 2]) <= 256
            indices = torch.empty_like(y, dtype=torch.uint8 if fits else torch.int32)
        ctx.settings = {"window": window, "mode": mode, "divisor": divisor}
        ctx.settings["index_kind"] = abi.POOL_INDEX_WINDOW
        _FORWARD.run({"x": x, "y": y, "indices": indices}, **ctx.settings)
        ctx.like_x = torch.empty_like(x, device="meta")  # Its lengths and layout, without its data.
        ctx.save_for_backward(indices)
        return y

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
        (indices,) = ctx.saved_tensors
        dx = torch.empty_like(ctx.like_x, device=dy.device)
        _BACKWARD.run({"dy": dy, "indices": indices, "dx": dx}, **ctx.settings)
        return dx, None, None, None
