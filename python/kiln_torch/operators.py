"""Kiln's own operators, torch.ops.kiln: the fused ones that PyTorch has no name for.

The native module defines and runs them. Here are their shapes, for tracing, and their derivatives.
"""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from . import native

_kiln = torch.ops.kiln
_library = torch.library.Library("kiln", "FRAGMENT")


class KilnError(RuntimeError):
    """The library refused a call, and the message is its reason."""


def _call(operator: Any, *arguments: object) -> Any:
    try:
        return operator(*arguments)
    except RuntimeError as error:
        if str(error).startswith("Kiln: "):
            raise KilnError(str(error)) from None
        raise


def add_relu(a: Tensor, b: Tensor) -> Tensor:
    """max(a + b, 0), in one pass over memory."""
    return _call(_kiln.add_relu, *torch.broadcast_tensors(a, b))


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
    group: str | None = None,
) -> Tensor:
    """torch.nn.functional.batch_norm, then a residual and an activation, across the named group."""
    if training:
        tensors = input, weight, bias, residual, running_mean, running_var
        return _call(_kiln.batch_norm, *tensors, momentum, eps, activation, group)[0]
    if residual is not None:
        raise ValueError("with frozen statistics there can be no residual")
    if activation not in (None, "relu"):
        raise ValueError(f"with frozen statistics the activation must be relu, not {activation}")
    frozen = input, weight, bias, running_mean, running_var
    return _call(_kiln.batch_norm_inference, *frozen, eps, activation == "relu")


def _per_channel(x: Tensor, like: Tensor | None = None) -> Tensor:
    dtype = torch.promote_types(x.dtype, torch.float32) if like is None else like.dtype
    return x.new_empty(x.shape[1], dtype=dtype)


def _through_relu(dy: Tensor, y: Tensor) -> Tensor:
    return torch.ops.aten.threshold_backward(dy, y, 0)


def _laid_out_like(dy: Tensor, x: Tensor) -> Tensor:
    """The native operators would make this copy themselves, where a compiler cannot fuse it."""
    return dy.contiguous(memory_format=torch._prims_common.suggest_memory_format(x))


def _only_wanted(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
    """The first inputs' gradients, and None for the others."""
    return tuple(
        gradients[index] if is_wanted else None
        for index, is_wanted in enumerate(ctx.needs_input_grad)
    )


@torch.library.register_fake("kiln::add_relu")
def _add_relu_shape(a: Tensor, b: Tensor) -> Tensor:
    return torch.empty_like(a, dtype=torch.promote_types(a.dtype, b.dtype))


def _add_relu_backward(ctx: Any, dout: Tensor) -> tuple[Tensor, Tensor]:
    gradient = _through_relu(dout, *ctx.saved_tensors)
    return gradient, gradient


torch.library.register_autograd(
    "kiln::add_relu",
    _add_relu_backward,
    setup_context=lambda ctx, inputs, output: ctx.save_for_backward(output),
)


@torch.library.register_fake("kiln::batch_norm")
@torch.library.register_fake("kiln::batch_norm_forward")
def _batch_norm_shapes(x: Tensor, *_: object) -> tuple[Tensor, Tensor, Tensor]:
    return torch.empty_like(x), _per_channel(x), _per_channel(x)


@torch.library.register_fake("kiln::batch_norm_backward")
def _batch_norm_backward_shapes(
    dy: Tensor, x: Tensor, scale: Tensor | None, *_: object
) -> tuple[Tensor, Tensor, Tensor]:
    return torch.empty_like(x), _per_channel(x, scale), _per_channel(x, scale)


class _Training(torch.autograd.Function):
    """register_autograd does not take an operator that updates its arguments.

    A compiled graph calls batch_norm_forward, and is spared the way through Python.
    """

    @staticmethod
    def forward(
        ctx: Any, x: Tensor, scale: Tensor, bias: Tensor, residual: Tensor | None, *rest: Any
    ) -> tuple[Tensor, ...]:
        *_, activation, ctx.group = rest
        if residual is not None and activation not in (None, "relu"):
            raise ValueError(f"after a residual the activation must be relu, not {activation}")
        y, mean, inv_std = _kiln.batch_norm_forward(x, scale, bias, residual, *rest)
        # Without a residual, the backward pass works out the activation's input from x.
        ctx.activation = activation if residual is None else None
        mask = y if activation != ctx.activation else None
        ctx.save_for_backward(mask, x, scale, bias if ctx.activation else None, mean, inv_std)
        ctx.mark_non_differentiable(mean, inv_std)
        ctx.set_materialize_grads(False)
        return y, mean, inv_std

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, dy: Tensor | None, *_: None) -> tuple[Tensor | None, ...]:
        mask, x, *saved = ctx.saved_tensors
        dy = torch.zeros_like(x) if dy is None else _laid_out_like(dy, x)
        dy = dy if mask is None else _through_relu(dy, mask)
        gradients = _call(_kiln.batch_norm_backward, dy, x, *saved, ctx.activation, ctx.group)
        return _only_wanted(ctx, *gradients, dy)


_library.impl("batch_norm", _Training.apply, "Autograd")


@torch.library.register_fake("kiln::normalize")
@torch.library.register_fake("kiln::batch_norm_inference")
def _inference_shape(x: Tensor, *_: object) -> Tensor:
    return torch.empty_like(x)


def _save_inference(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    x, scale, _, running_mean, running_var, ctx.epsilon, relu = inputs
    ctx.save_for_backward(x, scale, running_mean, running_var, output if relu else None)


def _inference_backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
    """For fine-tuning with frozen statistics. Kiln has no such operation; this is PyTorch's."""
    x, scale, mean, variance, y = ctx.saved_tensors
    dy = (dy if y is None else _through_relu(dy, y)).movedim(1, -1).to(mean.dtype)
    inv_std = torch.rsqrt(variance + ctx.epsilon)
    dx = dy * (inv_std if scale is None else scale * inv_std)
    dscale = (dy * (x.movedim(1, -1) - mean)).sum_to_size(mean.shape) * inv_std
    return _only_wanted(ctx, dx.movedim(-1, 1), dscale, dy.sum_to_size(mean.shape))


torch.library.register_autograd(
    "kiln::batch_norm_inference", _inference_backward, setup_context=_save_inference
)


@torch.library.register_fake("kiln::norm")
def _norm_shapes(
    x: Tensor, scale: Tensor | None, bias: Tensor | None, groups: int, rms: bool, *rest: Any
) -> tuple[Tensor, Tensor, Tensor]:
    shape = (x.shape[0], groups) if groups else x.shape[:-1]
    inv_std = x.new_empty(shape, dtype=torch.promote_types(x.dtype, torch.float32))
    return torch.empty_like(x, dtype=rest[-1]), inv_std.new_empty(0 if rms else shape), inv_std


@torch.library.register_fake("kiln::norm_backward")
def _norm_backward_shapes(
    dy: Tensor, x: Tensor, scale: Tensor | None, bias: Tensor | None, *_: object
) -> tuple[Tensor, ...]:
    return tuple(x.new_empty(0) if t is None else torch.empty_like(t) for t in (x, scale, bias))


def _save_norm(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, ...]) -> None:
    ctx.save_for_backward(*inputs[:3], *output[1:])
    ctx.mark_non_differentiable(*output[1:])
    ctx.settings = inputs[3:6]


@once_differentiable
def _norm_backward(ctx: Any, dy: Tensor, *_: Tensor) -> tuple[Tensor | None, ...]:
    x, *saved = ctx.saved_tensors
    return _only_wanted(ctx, *_kiln.norm_backward(_laid_out_like(dy, x), x, *saved, *ctx.settings))


torch.library.register_autograd("kiln::norm", _norm_backward, setup_context=_save_norm)


def layout(rank: int, channels_last: bool) -> torch.memory_format:
    last = torch.channels_last if rank == 4 else torch.channels_last_3d
    return last if channels_last else torch.contiguous_format


def _empty(
    like: Tensor, shape: Sequence[int], channels_last: bool, dtype: torch.dtype | None = None
) -> Tensor:
    order = layout(len(shape), channels_last)
    return torch.empty(shape, dtype=dtype or like.dtype, device=like.device, memory_format=order)


@torch.library.register_fake("kiln::convolve")
def _convolve_shapes(x: Tensor, w: Tensor, lengths: list[int], *rest: Any) -> list[Tensor]:
    _, _, channels_last, after, _, statistics = rest
    y = _empty(x, lengths, channels_last)
    count = (len(native.operands_of(after)[1]) - 1 if after else 0) + 2 * statistics
    return [y, *(_per_channel(y) for _ in range(count))]


@torch.library.register_fake("kiln::weight_gradient")
def _weight_gradient_shape(x: Tensor, dy: Tensor, lengths: list[int], *rest: Any) -> Tensor:
    return _empty(x, lengths, *rest[1:])


@torch.library.register_fake("kiln::cast")
def _cast_shapes(tensors: list[Tensor], dtype: torch.dtype) -> list[Tensor]:
    return [torch.empty_like(tensor, dtype=dtype) for tensor in tensors]


@torch.library.register_fake("kiln::pool")
def _pool_shapes(
    x: Tensor, is_max: bool, window: list[int], ceil: bool, counts_pad: bool, channels_last: bool
) -> tuple[Tensor, Tensor]:
    axes = x.dim() - 2
    parts = [window[first : first + axes] for first in range(0, 4 * axes, axes)]
    like = torch.max_pool2d if axes == 2 else torch.max_pool3d
    y = _empty(x, like(x, *parts, ceil).shape, channels_last)
    return y, torch.empty_like(y if is_max else y.new_empty(0), dtype=torch.uint8)


@torch.library.register_fake("kiln::pool_backward")
def _pool_backward_shape(dy: Tensor, indices: Tensor, lengths: list[int], *rest: Any) -> Tensor:
    return _empty(dy, lengths, rest[-1])


def _save_pool(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor]) -> None:
    ctx.save_for_backward(output[1])
    ctx.arguments = inputs[0].shape, *inputs[1:]


@once_differentiable
def _pool_backward(ctx: Any, dy: Tensor, *_: object) -> tuple[Tensor | None, ...]:
    lengths, is_max, window, _ceil, _counts_pad, channels_last = ctx.arguments
    axes = dy.dim() - 2
    if not is_max and window[:axes] == list(lengths[2:]) and not any(window[2 * axes : 3 * axes]):
        return _only_wanted(ctx, (dy / math.prod(window[:axes])).expand(lengths))  # It fuses.
    dy = dy.contiguous(memory_format=layout(dy.dim(), channels_last))
    return _only_wanted(ctx, _kiln.pool_backward(dy, *ctx.saved_tensors, *ctx.arguments))


torch.library.register_autograd("kiln::pool", _pool_backward, setup_context=_save_pool)
