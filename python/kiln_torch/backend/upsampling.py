"""Upsampling by powers of two, as slices and broadcasts.

Inductor looks pixels up by their indices, and so scatters the gradient with atomic additions:
slowly, and in no fixed order. The gradient of this form is plain sums.
"""

from typing import Any

import torch
from torch import Tensor, fx
from torch.nn import functional

from .graphs import is_call
from .planning import Refusal

Factors = float | tuple[float, ...] | list[float] | None


def interpolate(
    input: Tensor,
    size: object = None,
    scale_factor: Factors = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
    *,
    factors: tuple[int, int],
    dtype: torch.dtype,
    channels_last: bool,
) -> Tensor:
    """torch.nn.functional.interpolate, whose result is `factors` times as high and as wide."""
    if mode not in ("nearest", "bilinear") or align_corners or antialias:
        raise Refusal("it is neither nearest nor plain bilinear")
    if scale_factor not in (None, factors, list(factors)) and (scale_factor,) * 2 != factors:
        raise Refusal("its factor is not whole")
    stretch = _repeat if mode == "nearest" else _blend
    x = input.movedim(1, -1) if channels_last else input
    height = 1 if channels_last else 2
    # The gradient is largest where it comes in, and there it sums whole rows.
    y = stretch(stretch(x, height + 1, factors[1]), height, factors[0]).to(dtype).contiguous()
    return y.movedim(-1, 1) if channels_last else y


def widen_results(graph: fx.Graph) -> None:
    """A GPU's autocast upsamples in f32, which tracing loses. In a segmentation network the loss
    would then be taken in bf16, and the rounding of its 1 / pixels would scale every gradient."""
    for node in graph.nodes:
        is_result = all(
            user.op == "output" or is_call(user, functional.cross_entropy) for user in node.users
        )
        if is_result and is_call(node, functional.interpolate, interpolate):
            node.target = _widened


def _widened(
    input: Tensor,
    size: object = None,
    scale_factor: Factors = None,
    mode: str = "nearest",
    *rest: Any,
    **keywords: Any,
) -> Tensor:
    device = input.device.type
    has_rule = torch._C._dispatch_has_kernel_for_dispatch_key(
        "aten::upsample_bilinear2d", f"Autocast{device.upper()}"
    )
    is_narrow = input.dtype in (torch.float16, torch.bfloat16)
    if has_rule and is_narrow and torch.is_autocast_enabled(device) and mode != "area":
        input = input.float()
    if "factors" in keywords:
        return interpolate(
            input, size, scale_factor, mode, *rest, **keywords | {"dtype": input.dtype}
        )
    return functional.interpolate(input, size, scale_factor, mode, *rest, **keywords)


def _repeat(x: Tensor, axis: int, factor: int) -> Tensor:
    lengths = *x.shape[: axis + 1], factor, *x.shape[axis + 1 :]
    return x.unsqueeze(axis + 1).expand(lengths).flatten(axis, axis + 1)


def _blend(x: Tensor, axis: int, factor: int) -> Tensor:
    """Each new pixel lies between its own old one and a neighbour, which at an edge is itself."""
    x, length = x.to(torch.promote_types(x.dtype, torch.float32)), x.shape[axis]
    if 1 in (length, factor):
        return _repeat(x, axis, factor)
    before = torch.cat([x.narrow(axis, 0, 1), x.narrow(axis, 0, length - 1)], axis)
    after = torch.cat([x.narrow(axis, 1, length - 1), x.narrow(axis, -1, 1)], axis)
    places = torch.arange(factor, device=x.device).view(-1, *[1] * (x.dim() - axis - 1))
    offsets = (places.to(x.dtype) + 0.5) / factor - 0.5
    neighbour = torch.where(offsets < 0, before.unsqueeze(axis + 1), after.unsqueeze(axis + 1))
    y = x.unsqueeze(axis + 1) * (1 - offsets.abs()) + neighbour * offsets.abs()
    return y.flatten(axis, axis + 1)
