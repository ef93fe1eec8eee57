"""Batchnorm's arithmetic in ATen's operators, for where its sums come from elsewhere."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .graphs import per_channel


def count(x: Tensor) -> Any:
    """Of the values in a channel."""
    return x.numel() // x.shape[1]


def pixel_axes(x: Tensor) -> list[int]:
    return [0, *range(2, x.dim())]


def normalized(
    x: Tensor, scale: Tensor | None, bias: Tensor | None, mean: Tensor, inv_std: Tensor
) -> Tensor:
    y = (x - per_channel(mean, x)) * per_channel(inv_std if scale is None else inv_std * scale, x)
    return y if bias is None else y + per_channel(bias, x)


def updated(
    running: Sequence[Tensor], momentum: float, mean: Tensor, variance: Tensor, values: Any
) -> list[Tensor]:
    """The next running mean and variance, if there are any."""
    unbiased = variance * (values / torch.sym_max(values - 1, 1))
    return [
        ((1 - momentum) * old + momentum * new).to(old.dtype)
        for old, new in zip(running, (mean, unbiased), strict=False)
    ]


def gradients(
    sums: Sequence[Tensor], x: Tensor, scale: Tensor, mean: Tensor, inv_std: Tensor
) -> list[Tensor]:
    """Those of x, the scale and the bias, from dy, its sum, and the sum of dy * (x - mean)."""
    dy, total, moment = sums
    slope = moment * inv_std * inv_std / count(x)
    dx = dy - per_channel(total / count(x), x) - (x - per_channel(mean, x)) * per_channel(slope, x)
    dx = (dx * per_channel(scale * inv_std, x)).to(x.dtype)
    return [dx, (moment * inv_std).to(scale.dtype), total.to(scale.dtype)]
