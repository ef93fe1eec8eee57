"""A convolution of one tap that widens, and the batchnorm after it, without the tensor between.

That tensor is x = w a at each pixel, so all that batchnorm wants of it follows from the narrow a:

    mean = w mean(a)        variance = diagonal(w covariance(a) w')

The convolution then takes batchnorm's factor into its weights, and writes the final result. Going
back, x's gradient would be factor (dy - mean(dy) - slope (x - mean)). That is linear in dy and a,
so both of the convolution's gradients are taken from those two, and mended with small matrices.
"""

from contextlib import suppress
from typing import Any

import torch
from torch import Tensor, fx
from torch.autograd.function import once_differentiable

from .. import native
from . import replacements
from .graphs import calls, in_one_mode, is_call, kiln, only_user
from .moments import count, pixel_axes, updated
from .planning import (
    SMALL_KERNEL_MICROSECONDS,
    Refusal,
    microseconds,
    only_planned,
    pass_microseconds,
    stand_in,
    value,
)

_PLAIN = None, (1, 1), (0, 0), (1, 1), 1  # the bias, strides, pads, dilations and groups
_GEOMETRY = [1, 1, 0, 0, 1, 1, 1]
_FUNCTIONS = {(False, None): "bias", (True, "relu"): "bias_add_relu"}

# Of x: the convolution writes it and batchnorm reads it. Then batchnorm's gradient reads it twice,
# reads dy once more, and writes.
_SPARED_PASSES = 6
_SMALL_KERNELS = 12
_F32_PRODUCTS_IN_A_MICROSECOND = 1.5e7
# A variance is a difference of sums in f32. It is known to the square of this share of the mean,
# which is also the spread that rounding x to bf16 would have given it.
_RESOLUTION = 2**-9


def rewrite(graph: fx.Graph) -> None:
    """Dynamo's graph, since the backward pass then needs other tensors saved."""
    norm: Any
    for norm in calls(graph, replacements.batch_norm):
        with suppress(Refusal):
            if _has_form(norm) and _can_move(norm.args[0], norm):
                _join(norm.args[0], norm)


def _has_form(norm: Any) -> bool:
    if len(norm.args) != 8 or not is_call(norm.args[0], torch.conv2d):
        return False
    layer, _, _, scale, bias, *_ = norm.args
    form = "residual" in norm.kwargs, norm.kwargs.get("activation")
    if form not in _FUNCTIONS or None in (scale, bias) or layer.args[2:] != _PLAIN:
        return False
    a, w, x = map(stand_in, (*layer.args[:2], layer))
    is_packed = all(tensor.is_contiguous(memory_format=torch.channels_last) for tensor in (a, x))
    return is_packed and w.shape[2:] == (1, 1) and a.dtype == x.dtype


def _can_move(layer: Any, norm: fx.Node) -> bool:
    """Whether it could as well run where the norm does. Nothing may write over its input on the
    way, since the weights' gradient needs that."""
    w = layer.args[1]
    is_residual = norm.kwargs.get("residual") is layer
    is_alone = only_user(layer) is norm and only_user(w) is layer and not is_residual
    trains = value(w).requires_grad and value(layer).requires_grad
    return is_alone and trains and in_one_mode(layer, norm)


def _join(layer: Any, norm: Any) -> None:
    if not pays(*map(stand_in, (*layer.args[:2], layer))):
        return
    _, *parameters, _, momentum, epsilon = norm.args
    arguments = *layer.args[:2], parameters, momentum, epsilon
    with only_planned(gradients=True):  # It raises a Refusal.
        given, keywords = fx.map_arg((arguments, norm.kwargs), stand_in)
        y = _expand(*given, **keywords)
        y.backward(torch.empty_like(y))
    norm.target, norm.args = _expand, arguments
    norm.graph.erase_node(layer)


def pays(a: Tensor, w: Tensor, x: Tensor) -> bool:
    """Of stand-ins. The small matrices need the range of bf16, which f16 lacks."""
    if a.dtype != torch.bfloat16:
        return False
    filters, channels = w.shape[:2]
    added: float = (
        microseconds(_products, a, a)
        + microseconds(_mix, a, a.new_empty(channels, channels))
        + 2 * pass_microseconds(a)
        + _SMALL_KERNELS * SMALL_KERNEL_MICROSECONDS
        + filters * channels**2 / _F32_PRODUCTS_IN_A_MICROSECOND
    )
    return added < _SPARED_PASSES * pass_microseconds(x)


def _expand(
    a: Tensor,
    w: Tensor,
    norm: Any,
    momentum: float,
    epsilon: float,
    *,
    activation: str | None = None,
    residual: Tensor | None = None,
) -> Tensor:
    *running, scale, bias = norm
    parameters = w.flatten(1).float(), scale.float(), bias.float()
    y, mean, variance = _Expansion.apply(a, *parameters, residual, activation, epsilon)
    if running[0] is not None:
        for old, new in zip(
            running, updated(running, momentum, mean, variance, count(a)), strict=True
        ):
            old.copy_(new)
    return y


class _Expansion(torch.autograd.Function):
    """`w` is a matrix of filters by channels. It is rounded once, after it has taken the factor."""

    @staticmethod
    def forward(
        ctx: Any, a: Tensor, w: Tensor, scale: Tensor, bias: Tensor, *rest: Any
    ) -> tuple[Tensor, Tensor, Tensor]:
        residual, activation, epsilon = rest
        center = a.sum(pixel_axes(a), dtype=torch.float32) / count(a)
        spread = _multiply(w, _products(a, a) / count(a) - center[:, None] * center)
        mean = (w * center).sum(1)
        variance = torch.maximum((w * spread).sum(1), (_RESOLUTION * mean) ** 2)
        inv_std = torch.rsqrt(variance + epsilon)
        scaled = (w * (scale * inv_std)[:, None]).to(a.dtype)
        shift = bias - (scaled * center).sum(1)
        further = [shift] if residual is None else [shift, residual]
        y = _mix(a, scaled, _FUNCTIONS[residual is not None, activation], further)
        mask = y if activation else None
        ctx.save_for_backward(mask, a, w, scale, center, spread, inv_std, scaled)
        ctx.mark_non_differentiable(mean, variance)
        ctx.set_materialize_grads(False)
        return y, mean, variance

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, dy: Tensor, *_: None) -> tuple[Tensor | None, ...]:
        mask, a, w, scale, center, spread, inv_std, scaled = ctx.saved_tensors
        dy = dy.contiguous(memory_format=torch.channels_last)
        dy = dy if mask is None else torch.ops.aten.threshold_backward(dy, mask, 0)
        total = dy.sum(pixel_axes(dy), dtype=torch.float32)
        moments = _products(a, dy) - total[:, None] * center
        dscale = (w * moments).sum(1) * inv_std
        slope = (dscale * inv_std)[:, None]  # times the count
        dw = (scale * inv_std)[:, None] * (moments - slope * spread)
        # Each offset comes from the rounded matrix, so that the means cancel.
        mending = _multiply(scaled.t(), (w * (-slope / count(a))).to(a.dtype))
        offset = -(scaled * total[:, None]).sum(0) / count(a) - (mending * center).sum(1)
        da = _mix(a, mending, "bias", [offset]) + _mix(dy, scaled, back=True)
        return da, dw, dscale, total, dy if ctx.needs_input_grad[4] else None, None, None


def _multiply(left: Tensor, right: Tensor) -> Tensor:
    with torch.autocast(native.device(), enabled=False):
        return left @ right


def _products(a: Tensor, b: Tensor) -> Tensor:
    """The sum over the pixels of b a', in f32."""
    lengths = [b.shape[1], a.shape[1], 1, 1]
    return kiln.weight_gradient(a, b, lengths, _GEOMETRY, True, torch.float32).flatten(1)


def _mix(
    a: Tensor, matrix: Tensor, after: str | None = None, inputs: Any = (), *, back: bool = False
) -> Tensor:
    """The matrix times each pixel, or going `back` its transpose."""
    lengths = [a.shape[0], matrix.shape[1 if back else 0], *a.shape[2:]]
    layer = a, matrix[:, :, None, None], lengths, _GEOMETRY, back, True
    return kiln.convolve(*layer, after, inputs, False)[0]
