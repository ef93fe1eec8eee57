"""Batchnorm's sums, taken by the convolution before it in either pass."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor, fx

from ..graphs import FUNCTIONAL, aten, is_call, kiln, only_user, per_channel, results
from ..planning import is_like
from .fusion import Call, Fusion, Layer, addition, after, is_plain, parts


def with_statistics(node: fx.Node) -> Iterator[Fusion]:
    """Batchnorm then reads its input once, where it would read a large one twice."""
    layer, y, plain = parts(node)
    norm: Any = min(y.users)
    if not is_call(norm, FUNCTIONAL) or norm.args[0] is not kiln.batch_norm.default:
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


def _count(x: Tensor) -> Any:
    return x.numel() // x.shape[1]


def _normalize(
    layer: Layer, fusion: Sequence[Any], norm: dict[str, Any], running: Sequence[Tensor]
) -> list[Tensor]:
    """The convolution's result, then all that kiln.batch_norm gives and writes."""
    x, mean, variance = kiln.convolve(*layer, *fusion, True)
    parameters = norm["scale"], norm["bias"], norm["residual"]
    y = kiln.normalize(x, *parameters, mean, variance, norm["epsilon"], norm["activation"])
    unbiased = variance * (_count(x) / torch.sym_max(_count(x) - 1, 1))
    updated = [
        ((1 - norm["momentum"]) * old + norm["momentum"] * new).to(old.dtype)
        for old, new in zip(running, (mean, unbiased), strict=False)
    ]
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


def _from_sums(
    sums: Sequence[Tensor], x: Tensor, scale: Tensor, mean: Tensor, inv_std: Tensor
) -> list[Tensor]:
    """Batchnorm's gradients from dy, its sum, and the sum of dy * (x - mean)."""
    dy, total, moment = sums
    slope = moment * inv_std * inv_std / _count(x)
    dx = dy - per_channel(total / _count(x), x) - (x - per_channel(mean, x)) * per_channel(slope, x)
    dx = (dx * per_channel(scale * inv_std, x)).to(x.dtype)
    return [dx, (moment * inv_std).to(scale.dtype), total.to(scale.dtype)]


def _activation_sums(
    layer: Layer, activation: str, bias: Tensor, norm: Sequence[Tensor]
) -> list[Tensor]:
    x, scale, mean, inv_std = norm
    factor = scale * inv_std
    inputs = {"scale": factor, "shift": bias - mean * factor, "center": mean, "input": x}
    function = "mask_sums" if activation == "relu" else f"{activation}_sums"
    return _from_sums(after(layer, function, **inputs), *norm)


def _add_mask_sums(
    layer: Layer, residual: Tensor, output: Tensor, norm: Sequence[Tensor]
) -> list[Tensor]:
    x, _, mean, _ = norm
    sums = after(layer, "add_mask_sums", residual=residual, output=output, input=x, center=mean)
    return [sums[0], *_from_sums(sums, *norm)]
