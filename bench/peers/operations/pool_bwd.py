"""Pooling backward: dy and, for a maximum, indices -> dx.

PyTorch has no binding for cuDNN's pooling. Its own kernels take x, but only for its shape.
"""

import math
from collections.abc import Callable

import torch
from torch import Tensor

from ..errors import ProblemError
from ..flags import Flags
from ..geometry import Window
from ..peer import Operand, Peer, Tensors
from .pool_fwd import AVERAGE, MAXIMUM, Pooling, read_pooling

_INDEX_TYPES = {"indices=u8": torch.uint8, "indices=i32": torch.int32, "indices=i64": torch.int64}


def peers(flags: Flags) -> dict[str, Peer]:
    pooling = read_pooling(flags)
    if pooling.average:
        peer = _whole_average(pooling.data) if pooling.is_global else _average(pooling)
        return {"eager": peer, "compile": peer}
    in_window = flags.choice("--indices", ("plane", "window"), "plane") == "window"
    index_type = _INDEX_TYPES[flags.choice("--type", _INDEX_TYPES, "indices=i32")]
    if index_type == torch.uint8 and not in_window:
        raise ProblemError("--type indices=u8: only window indices fit")
    # Eager kernels take only 64-bit plane indices. The compiler can fuse the line's into those.
    return {
        "eager": _maximum(pooling, torch.int64, in_window=False),
        "compile": _maximum(pooling, index_type, in_window),
    }


def _gradient_like(y: Tensor, data: Operand) -> Tensor:
    return torch.randn_like(y, memory_format=data.layout)


def _whole_average(data: Operand) -> Peer:
    """The gradient of a mean, which is faster than that of a pooling."""
    lengths = data.shape[2:]

    def forward(x: Tensor) -> Tensors:
        return (x.new_empty((*data.shape[:2], *(1 for _ in lengths))).normal_(),)

    def backward(dy: Tensor) -> Tensors:
        share = dy / math.prod(lengths)
        return (share.expand(data.shape).contiguous(memory_format=data.layout),)

    return Peer((data,), backward, prepare=forward)


def _average(pooling: Pooling) -> Peer:
    data, window = pooling.data, pooling.window
    axes = len(window.size)
    settings = (window.size, window.stride, window.pad, pooling.ceil, not pooling.exclude_pad)
    function: Callable[..., Tensor] = getattr(torch.ops.aten, f"avg_pool{axes}d_backward")

    def forward(x: Tensor) -> Tensors:
        return _gradient_like(AVERAGE[axes](x, *settings), data), x

    def backward(dy: Tensor, x: Tensor) -> Tensors:
        return (function(dy, x, *settings, None).contiguous(memory_format=data.layout),)

    return Peer((data,), backward, prepare=forward)


def _maximum(pooling: Pooling, index_type: torch.dtype, in_window: bool) -> Peer:
    data, window = pooling.data, pooling.window
    axes = len(window.size)
    settings = (window.size, window.stride, window.pad, window.dilation, pooling.ceil)
    name = f"max_pool{axes}d_with_indices_backward"
    function: Callable[..., Tensor] = getattr(torch.ops.aten, name)

    def forward(x: Tensor) -> Tensors:
        y, indices = MAXIMUM[axes](x, *settings)
        if in_window:
            indices = _to_window(indices, window, data.shape[2:])
        return _gradient_like(y, data), x, indices.to(index_type, memory_format=data.layout)

    def backward(dy: Tensor, x: Tensor, indices: Tensor) -> Tensors:
        wide = _to_plane(indices, window, data.shape[2:]) if in_window else indices.long()
        return (function(dy, x, *settings, wide).contiguous(memory_format=data.layout),)

    return Peer((data,), backward, prepare=forward)


def _starts(indices: Tensor, window: Window, axis: int) -> Tensor:
    """Where the windows start on a spatial axis, shaped to broadcast against the indices."""
    outputs = torch.arange(indices.shape[axis + 2], dtype=torch.int32, device=indices.device)
    inner_axes = len(window.size) - 1 - axis
    return (outputs * window.stride[axis] - window.pad[axis]).view(-1, *[1] * inner_axes)


def _to_window(indices: Tensor, window: Window, lengths: tuple[int, ...]) -> Tensor:
    result = torch.zeros_like(indices)
    for axis, length in enumerate(lengths):
        position = indices // math.prod(lengths[axis + 1 :]) % length
        tap = (position - _starts(indices, window, axis)) // window.dilation[axis]
        result = result * window.size[axis] + tap
    return result


def _to_plane(indices: Tensor, window: Window, lengths: tuple[int, ...]) -> Tensor:
    result = torch.zeros_like(indices, dtype=torch.int32)
    for axis, length in enumerate(lengths):
        tap = indices.int() // math.prod(window.size[axis + 1 :]) % window.size[axis]
        result = result * length + _starts(indices, window, axis) + tap * window.dilation[axis]
    return result.long()
