"""A convolution, its batchnorm and ReLU, and then max pooling, as in a ResNet's stem.

With a scale that is not negative, batchnorm and ReLU keep the order of a channel's values. So the
pooling can come first, and they and their gradient's sums see only what it leaves. A negative
scale gives its sign to the filter, which changes no other bit of the convolution's result.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, fx
from torch.autograd.function import once_differentiable

from .. import moments, replacements
from ..graphs import is_call, kiln, only_user, per_channel
from ..planning import SMALL_KERNEL_MICROSECONDS, microseconds, pass_microseconds, stand_in
from .join import Join, Norm

# Inductor's, over the convolution's result and over the pooled one.
_PASSES, _POOLED_PASSES = 4, 4
_SMALL_KERNELS = 8


def find(node: fx.Node, norm: Norm) -> Join | None:
    layer: Any = node.args[0]
    pool: Any = only_user(node)
    if node.kwargs != {"activation": "relu"} or not is_call(pool, replacements.max_pool):
        return None
    if pool.prev is not node or pool.kwargs["axes"] != 2 or not pool.kwargs["channels_last"]:
        return None
    x = stand_in(layer)
    if not pays(x, stand_in(pool)):
        return None
    return Join(pool, _pool_first, ((x.dtype, *layer.args), pool.args[1:], pool.kwargs, *norm))


def pays(x: Tensor, pooled: Tensor) -> bool:
    """Of stand-ins."""
    values = x.new_empty(x.shape[1], dtype=torch.float32)
    forward = kiln.batch_norm, x, values, values, None, None, None, 0.1, 1e-5, "relu", None
    backward = kiln.batch_norm_backward, x, x, values, values, values, values, "relu", None
    added = (
        _PASSES * pass_microseconds(x)
        + _POOLED_PASSES * pass_microseconds(pooled)
        + _SMALL_KERNELS * SMALL_KERNEL_MICROSECONDS
    )
    return x.dtype != torch.float64 and added < microseconds(*forward) + microseconds(*backward)


def _pool_first(
    layer: Sequence[Any], arguments: Sequence[Any], keywords: dict[str, Any], *rest: Any
) -> Tensor:
    norm = Norm(*rest)
    dtype, image, w, *settings = layer
    signs = torch.where(norm.scale < 0, -1, 1).to(w.dtype)
    x = torch.conv2d(image.to(dtype), (w * signs[:, None, None, None]).to(dtype), *settings)
    x = x.contiguous(memory_format=torch.channels_last)
    pooling = replacements.max_pool_settings(x, *arguments, **keywords)
    y, mean, variance = _PooledNorm.apply(x, norm.scale * signs, norm.bias, norm.epsilon, pooling)
    norm.update(mean * signs, variance, moments.count(x))
    return y


class _PooledNorm(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, x: Tensor, scale: Tensor, bias: Tensor, epsilon: float, pooling: Sequence[Any]
    ) -> tuple[Tensor, Tensor, Tensor]:
        variance, mean = torch.var_mean(x.float(), moments.pixel_axes(x), correction=0)
        inv_std = torch.rsqrt(variance + epsilon)
        pooled, indices = kiln.pool(x, *pooling)
        y = moments.normalized(pooled, scale, bias, mean, inv_std).relu().to(x.dtype)
        ctx.pooling = pooling
        ctx.save_for_backward(x, scale, bias, mean, inv_std, pooled, indices)
        ctx.mark_non_differentiable(mean, variance)
        ctx.set_materialize_grads(False)
        return y, mean, variance

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, dy: Tensor, *_: None) -> tuple[Tensor | None, ...]:
        x, scale, bias, mean, inv_std, pooled, indices = ctx.saved_tensors

        def masked(gradient: Tensor, source: Tensor) -> Tensor:
            is_off = moments.normalized(source, scale, bias, mean, inv_std) <= 0
            return torch.where(is_off, 0, gradient).to(mean.dtype)

        axes, kept = moments.pixel_axes(x), masked(dy, pooled)
        total, moment = kept.sum(axes), (kept * (pooled - per_channel(mean, x))).sum(axes)
        # Masked once more after its routing, so that Inductor need not store it before.
        dy = dy.contiguous(memory_format=torch.channels_last)
        routed = masked(kiln.pool_backward(dy, indices, x.shape, *ctx.pooling), x)
        return *moments.gradients((routed, total, moment), x, scale, mean, inv_std), None, None
