"""Pooling forward: x -> y and, on request, indices."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from ..errors import ProblemError
from ..flags import Flags
from ..geometry import Window, read_image, read_window
from ..peer import Operand, Peer, Tensors

AVERAGE: dict[int, Callable[..., Tensor]] = {2: functional.avg_pool2d, 3: functional.avg_pool3d}
MAXIMUM: dict[int, Callable[..., Tensors]] = {
    2: functional.max_pool2d_with_indices,
    3: functional.max_pool3d_with_indices,
}


@dataclass(frozen=True)
class Pooling:
    """What the flags of both directions have in common."""

    data: Operand
    window: Window
    average: bool
    ceil: bool
    exclude_pad: bool

    @property
    def is_global(self) -> bool:
        window = self.window
        return window.size == self.data.shape[2:] and (max(window.pad), max(window.dilation)) == (
            0,
            1,
        )


def read_pooling(flags: Flags) -> Pooling:
    image = read_image(flags, range(3, 6))
    window = read_window(flags, image)
    average = flags.choice("--mode", ("max", "avg"), "max") == "avg"
    flags.choice("--nan", ("propagate",), "propagate")
    if average and max(window.dilation) > 1:
        raise ProblemError("--dilation: PyTorch's average pooling has none")
    ceil, exclude_pad = flags.switch("--ceil"), flags.switch("--exclude-pad")
    return Pooling(Operand.of(image), window, average, ceil, exclude_pad)


def peers(flags: Flags) -> dict[str, Peer]:
    pooling = read_pooling(flags)
    data, window = pooling.data, pooling.window
    if flags.choice("--indices", ("none", "plane"), "none") == "plane":
        if pooling.average:
            raise ProblemError("--indices: an average has none")
        return _indexed_maximum(data, window, pooling.ceil)
    if pooling.is_global:
        peer = _whole_image(data, pooling.average)
    elif pooling.average:
        peer = _average(data, window, pooling.ceil, pooling.exclude_pad)
    else:
        peer = _maximum(data, window, pooling.ceil)
    return {"eager": peer, "compile": peer}


def _whole_image(data: Operand, average: bool) -> Peer:
    """A reduction spreads the window over many threads; the pooling kernels give it one."""
    axes = list(range(2, len(data.shape)))

    def pool(x: Tensor) -> Tensors:
        y = x.mean(axes, keepdim=True) if average else x.amax(axes, keepdim=True)
        return (y,)

    return Peer((data,), pool)


def _average(data: Operand, window: Window, ceil: bool, exclude_pad: bool) -> Peer:
    function = AVERAGE[len(window.size)]

    def pool(x: Tensor) -> Tensors:
        y = function(x, window.size, window.stride, window.pad, ceil, not exclude_pad)
        return (y.contiguous(memory_format=data.layout),)

    return Peer((data,), pool)


def _maximum(data: Operand, window: Window, ceil: bool) -> Peer:
    """PyTorch's GPU kernels always find the indices; torch.compile drops them when unused."""
    function = MAXIMUM[len(window.size)]

    def pool(x: Tensor) -> Tensors:
        y, _ = function(x, window.size, window.stride, window.pad, window.dilation, ceil)
        return (y.contiguous(memory_format=data.layout),)

    return Peer((data,), pool)


def _indexed_maximum(data: Operand, window: Window, ceil: bool) -> dict[str, Peer]:
    """Each peer writes the indices that cost it least.

    Narrowing them to Kiln's 32 bits saves traffic when compiled, but would add a pass when eager.
    """
    function = MAXIMUM[len(window.size)]

    def wide(x: Tensor) -> Tensors:
        y, indices = function(x, window.size, window.stride, window.pad, window.dilation, ceil)
        layout = data.layout
        return y.contiguous(memory_format=layout), indices.contiguous(memory_format=layout)

    def narrow(x: Tensor) -> Tensors:
        y, indices = wide(x)
        return y, indices.to(torch.int32)

    return {"eager": Peer((data,), wide), "compile": Peer((data,), narrow)}
