"""Batchnorm's sums, taken by the convolution before it in either pass."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor, fx

from .. import moments
from ..graphs import FUNCTIONAL, aten, is_call, kiln, only_user, results
from ..planning import is_like, value
from .fusion import Call, Fusion, Layer, addition, after, is_plain, parts


def with_statistics(node: fx.Node) -> Iterator[Fusion]:
    """Batchnorm then reads its input once, where it would read a large one twice."""
    layer, y, plain = parts(node)
    norm: Any = min(y.users)
    if not is_call(norm, FUNCTIONAL) or norm.args[0] is not kiln.batch_norm_forward.default:
        return
    given = dict(norm.kwargs)
    running = given.pop("_all_bases")
    places = [given.pop(f"_running_{name}_base_index") for name in ("mean", "var")]
    is_plain = places in ([0, 1], [None, None]) and not any(name[0] == "_" for name in given)
    if not is_plain or given["x"] is not y or given["residual"] is y or given["group"] is not None:
        return
    tensors = [given[name] for name in ("x", "scale", "bias", "residual")]
    settings = [given[name] for name in ("momentum", "epsilon", "activation", "group")]
    spared = kiln.batch_norm, *tensors, *(running or [None, None]), *settings
    del given["x"]
    call = _normalize, layer, node.args[6:8], given, running
    yield Fusion(norm, call, [y, *results(norm)], y, [plain, spared], small_kernels=2)


def _normalize(
    layer: Layer, fusion: Sequence[Any], norm: dict[str, Any], running: Sequence[Tensor]
) -> list[Tensor]:
    """The convolution's result, then all that kiln.batch_norm gives and writes."""
    x, mean, variance = kiln.convolve(*layer, *fusion, True)
    parameters = norm["scale"], norm["bias"], norm["residual"]
    y = kiln.normalize(x, *parameters, mean, variance, norm["epsilon"], norm["activation"])
    updated = moments.updated(running, norm["momentum"], mean, variance, moments.count(x))
    return [x, y, mean, torch.rsqrt(variance + norm["epsilon"]), *updated]


def with_gradient(node: fx.Node) -> Iterator[Fusion]:
    """A data gradient takes the sums for the batchnorm before the layer."""
    layer, y, plain = parts(node)
    added = addition(y)
    masked = _masking(added[0]) if added else None
    dy = masked[0] if masked else y
    norm: Any = min(dy.users)
    if not is_plain(node) or not is_call(norm, kiln.batch_norm_backward.default):
        return
    given_dy, x, scale, bias, mean, inv_std, activation, group = norm.args
    if given_dy is not dy or scale is None or group is not None or not is_like(x, y):
        return
    spared, tensors = [plain, (kiln.batch_norm_backward, *norm.args)], (x, scale, mean, inv_std)
    # Inductor gets the three passes that make dx, and may be spared the four that add and mask.
    if added and masked and activation is None:
        call: Call = _add_mask_sums, layer, added[1], masked[1], tensors
        yield Fusion(norm, call, [dy, *results(norm)], y, spared, 4 - 3, small_kernels=1)
    elif only_user(y) is norm and activation is not None and bias is not None:
        call = _activation_sums, layer, activation, bias, tensors
        yield Fusion(norm, call, results(norm), y, spared, -3, small_kernels=2)


def with_total(node: fx.Node) -> Iterator[Fusion]:
    """The end of a residual block, where no more than the gradient's own sum is wanted."""
    layer, y, plain = parts(node)
    added = addition(y) if is_plain(node) else None
    if added and (masked := _masking(added[0])):
        dy, output = masked
        totals = [user for user in dy.users if _is_channel_total(user)]
        call = _add_mask_total, layer, added[1], output, len(totals)
        yield Fusion(dy, call, [dy, *totals], y, [plain], 4 + bool(totals))


def _is_channel_total(node: Any) -> bool:
    if not is_call(node, aten.sum.dim_IntList) or value(node).dtype != torch.float32:
        return False
    return bool(node.args[1:] == (moments.pixel_axes(value(node.args[0])),))


def _masking(gradient: fx.Node) -> tuple[fx.Node, fx.Node] | None:
    """ReLU's backward pass, if that is all that reads the gradient, and ReLU's output."""
    masked: Any = only_user(gradient)
    if not is_call(masked, aten.where.self) or masked.args[2] is not gradient:
        return None
    test, zero, _ = masked.args
    is_zero = is_call(zero, aten.full.default, aten.scalar_tensor.default) and zero.args[-1] == 0
    if not is_zero or not is_call(test, aten.le.Scalar) or test.args[1] != 0:
        return None
    output = test.args[0]
    return (masked, output) if is_like(output, gradient) and is_like(masked, gradient) else None


def _activation_sums(
    layer: Layer, activation: str, bias: Tensor, norm: Sequence[Tensor]
) -> list[Tensor]:
    x, scale, mean, inv_std = norm
    factor = scale * inv_std
    inputs = {"scale": factor, "shift": bias - mean * factor, "center": mean, "input": x}
    function = "mask_sums" if activation == "relu" else f"{activation}_sums"
    return moments.gradients(after(layer, function, **inputs), *norm)


def _add_mask_sums(
    layer: Layer, residual: Tensor, output: Tensor, norm: Sequence[Tensor]
) -> list[Tensor]:
    x, _, mean, _ = norm
    sums = after(layer, "add_mask_sums", residual=residual, output=output, input=x, center=mean)
    return [sums[0], *moments.gradients(sums, *norm)]


def _add_mask_total(layer: Layer, residual: Tensor, output: Tensor, totals: int) -> list[Tensor]:
    dy, total = after(layer, "add_mask_total", residual=residual, output=output)
    return [dy, *[total] * totals]
