"""torch.nn.functional's norms and pooling by Kiln's own operators, with the same arguments.

Those after the * are for what the compiler's back end folds in. A Refusal says why a call
cannot be replaced.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from .. import operators
from .planning import Refusal

Lengths = int | Sequence[int]


def batch_norm(
    input: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
    *,
    activation: str | None = None,
    residual: Tensor | None = None,
) -> Tensor:
    if not training:
        raise Refusal("with frozen statistics it fuses with its neighbours")
    tensors = input, running_mean, running_var, weight, bias
    return operators.batch_norm(
        *tensors, True, momentum, eps, activation=activation, residual=residual
    )


def folded(
    convolve: Callable[..., Tensor],
    arguments: Sequence[Any],
    norm: Sequence[Any],
    epsilon: float,
) -> Tensor:
    """A convolution, and the batchnorm with frozen statistics after it."""
    x, w, bias, *settings = arguments
    mean, variance, gain, offset = norm
    wide = torch.promote_types(w.dtype, torch.float32)
    scale = torch.rsqrt(variance.to(wide) + epsilon) * (1 if gain is None else gain)
    shift = ((0 if bias is None else bias) - mean.to(wide)) * scale + (
        0 if offset is None else offset
    )
    scaled = w * scale.view(-1, *[1] * (w.dim() - 1))
    return convolve(x, scaled.to(w.dtype), shift.to(w.dtype), *settings)


def group_norm(
    input: Tensor,
    num_groups: int,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
    *,
    dtype: torch.dtype,
    keeps_layout: bool,
    activation: str | None = None,
) -> Tensor:
    y = torch.ops.kiln.norm(input, weight, bias, num_groups, False, activation, eps, dtype)[0]
    return y if keeps_layout else y.contiguous()


def layer_norm(
    input: Tensor,
    normalized_shape: Sequence[int],
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
    *,
    dtype: torch.dtype,
    rms: bool = False,
) -> Tensor:
    if len(normalized_shape) != 1:
        raise Refusal("it is over more than the last axis")
    return torch.ops.kiln.norm(input.contiguous(), weight, bias, 0, rms, None, eps, dtype)[0]


def rms_norm(
    input: Tensor,
    normalized_shape: Sequence[int],
    weight: Tensor | None = None,
    eps: float | None = None,
    *,
    dtype: torch.dtype,
) -> Tensor:
    if eps is None:
        eps = torch.finfo(torch.promote_types(input.dtype, torch.float32)).eps
    return layer_norm(input, normalized_shape, weight, None, eps, dtype=dtype, rms=True)


def _window(x: Tensor, axes: int, *parts: Lengths) -> list[int]:
    if x.dim() != axes + 2:
        raise Refusal("the input has no batch axis")
    listed = [[part] if isinstance(part, int) else list(part) for part in parts]
    return [value for part in listed for value in (part * axes if len(part) == 1 else part)]


def max_pool(
    input: Tensor,
    kernel_size: Lengths,
    stride: Lengths | None = None,
    padding: Lengths = 0,
    dilation: Lengths = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
    *,
    axes: int,
    channels_last: bool,
) -> Tensor:
    window = _window(input, axes, kernel_size, stride or kernel_size, padding, dilation)
    return torch.ops.kiln.pool(input, True, window, ceil_mode, True, channels_last)[0]


def global_average(input: Tensor, output_size: Lengths, *, channels_last: bool) -> Tensor:
    return avg_pool(input, input.shape[2:], 1, axes=2, channels_last=channels_last)


def avg_pool(
    input: Tensor,
    kernel_size: Lengths,
    stride: Lengths | None = None,
    padding: Lengths = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
    *,
    axes: int,
    channels_last: bool,
) -> Tensor:
    if divisor_override is not None:
        raise Refusal("it has a divisor_override")
    window = _window(input, axes, kernel_size, stride or kernel_size, padding, 1)
    return torch.ops.kiln.pool(input, False, window, ceil_mode, count_include_pad, channels_last)[0]
