"""Work next to a convolution that it can do on its sums. docs/fusion.md has the library's side.

Each finder yields what could follow one convolution, the most first. The first that is expected to
be faster than the nodes which it replaces is taken.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor, fx
from torch.nn import functional

from .. import native
from .graphs import (
    Nodes,
    aten,
    calls,
    end_of,
    is_call,
    kiln,
    only_user,
    per_channel,
    results,
    substitute,
    uncast,
)
from .planning import Refusal, is_like, microseconds, value

_SMALL_KERNEL_MICROSECONDS = 2.5
_FUNCTIONAL = torch.ops.higher_order.auto_functionalized_v2  # wraps an operator that writes

# A convolution's arguments up to its fusion.
Layer = Sequence[Any]


@dataclass(frozen=True)
class _Fusion:
    place: fx.Node  # where all its arguments are known
    old: Nodes  # whose values it gives
    function: Callable[..., Any]  # of the layer and the arguments
    arguments: Sequence[Any]
    spared_passes: int = 0  # of Inductor's, over tensors of the result's size; less any new ones
    spared_calls: Sequence[tuple[Any, ...]] = ()  # of Kiln's, besides the layer's
    small_kernels: int = 0  # that it adds, for values of each channel


def rewrite(graph: fx.Graph) -> None:
    for finders in ((_with_batchnorm_gradient, _with_function), (_with_statistics,)):
        # Of two convolutions that are added, the later one takes the sum.
        for node in reversed(calls(graph, kiln.convolve.default)):
            y = results(node)[0]
            found = (fusion for find in finders if y is not None for fusion in find(node, y))
            if fusion := next((fusion for fusion in found if is_faster(fusion, node)), None):
                layer = node.args[:6]
                substitute(fusion.place, fusion.old, fusion.function, layer, *fusion.arguments)
                graph.eliminate_dead_code()


def is_faster(fusion: _Fusion, node: fx.Node) -> bool:
    y = results(node)[0]
    try:
        fused = microseconds(fusion.function, node.args[:6], *fusion.arguments)
        apart = sum(
            microseconds(*call) for call in [(kiln.convolve, *node.args), *fusion.spared_calls]
        )
        one_pass = microseconds(kiln.add_relu, y, y) / 3
    except Refusal:
        return False
    fused += fusion.small_kernels * _SMALL_KERNEL_MICROSECONDS
    return fused < apart + fusion.spared_passes * one_pass


def _addition(y: fx.Node) -> tuple[fx.Node, fx.Node] | None:
    """The sum that is all that reads y, and its other term."""
    total: Any = only_user(y)
    if not is_call(total, aten.add.Tensor) or total.kwargs:
        return None
    other = total.args[1] if total.args[0] is y else total.args[0]
    return (total, other) if other is not y and is_like(other, y) else None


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


def _after(layer: Layer, function: str, **inputs: Tensor) -> list[Tensor]:
    """The result, and the sums of the function's further outputs."""
    ordered = [inputs[name] for name in native.operands_of(function)[0][1:]]
    outputs: list[Tensor] = kiln.convolve(*layer, function, ordered, False)
    return outputs


def _bias(y: fx.Node) -> tuple[fx.Node, fx.Node] | None:
    """The sum with a value for each channel that is all that reads y, and those values."""
    total: Any = only_user(y)
    if not is_call(total, aten.add.Tensor) or total.kwargs or not is_like(total, y):
        return None
    view = total.args[1]
    if not is_call(view, aten.view.default, aten.reshape.default) or total.args[0] is not y:
        return None
    shapes = list(value(view).shape), list(value(view.args[0]).shape)
    channels, ones = value(y).shape[1], [1] * (value(y).dim() - 2)
    return (total, uncast(view.args[0])) if shapes == ([channels, *ones], [channels]) else None


def _with_function(node: Any, y: Any) -> Iterator[_Fusion]:
    """A bias, a residual and an activation, of which the catalog's names say which there are."""
    steps: list[tuple[fx.Node, str, dict[str, fx.Node]]] = []
    if bias := _bias(y):
        y = bias[0]
        steps.append((y, "bias", {"bias": bias[1]}))
    if addition := _addition(y):
        y = addition[0]
        steps.append((y, "add", {"residual" if bias else "b": addition[1]}))
    for name, activation in (("relu", functional.relu), ("silu", functional.silu)):
        if steps and (last := end_of(activation, y)):
            steps.append((last, name, {}))
    while steps and node.args[6] is None:
        last, words = steps[-1][0], [word for _, word, _ in steps]
        inputs = {name: tensor for *_, named in steps for name, tensor in named.items()}
        # If Inductor has more to do to the result, it reads and writes that all the same.
        passes = words.count("add") + 2 * _is_stored(last)
        function = partial(_result_after, "_".join(words))
        yield _Fusion(last, [last], function, [inputs], passes)
        steps.pop()


def _result_after(function: str, layer: Layer, inputs: dict[str, Tensor]) -> Tensor:
    return _after(layer, function, **inputs)[0]


def _is_stored(node: fx.Node) -> bool:
    """Whether it must be in memory, for an operator that Inductor does not generate."""
    for user in node.users:
        if user.op == "output" or user.target is _FUNCTIONAL or "kiln." in str(user.target):
            return True
    return any(getattr(user.target, "is_view", False) and _is_stored(user) for user in node.users)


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


def _with_statistics(node: Any, y: Any) -> Iterator[_Fusion]:
    """Batchnorm then reads its input once, where it would read a large one twice."""
    norm: Any = min(y.users)
    if not is_call(norm, _FUNCTIONAL) or norm.args[0] is not kiln.batch_norm.default:
        return
    given = dict(norm.kwargs)
    running = given.pop("_all_bases")
    places = [given.pop(f"_running_{name}_base_index") for name in ("mean", "var")]
    is_plain = places in ([0, 1], [None, None]) and not any(name[0] == "_" for name in given)
    if not is_plain or given["x"] is not y or given["residual"] is y or given["group"] is not None:
        return
    tensors = [given[name] for name in ("x", "scale", "bias", "residual")]
    settings = [given[name] for name in ("momentum", "epsilon", "activation", "group")]
    call = kiln.batch_norm, *tensors, *(running or [None, None]), *settings
    del given["x"]
    arguments = node.args[6:8], given, running
    yield _Fusion(norm, [y, *results(norm)], _normalize, arguments, 0, [call], small_kernels=2)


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
    return _from_sums(_after(layer, function, **inputs), *norm)


def _add_mask_sums(
    layer: Layer, residual: Tensor, output: Tensor, norm: Sequence[Tensor]
) -> list[Tensor]:
    x, _, mean, _ = norm
    sums = _after(layer, "add_mask_sums", residual=residual, output=output, input=x, center=mean)
    return [sums[0], *_from_sums(sums, *norm)]


def _with_batchnorm_gradient(node: Any, y: Any) -> Iterator[_Fusion]:
    """A data gradient takes the sums for the batchnorm before the layer."""
    addition = _addition(y)
    masking = _masking(addition[0]) if addition else None
    dy = masking[0] if masking else y
    norm: Any = min(dy.users)
    if node.args[6] or not is_call(norm, kiln.batch_norm_backward.default):
        return
    given_dy, x, scale, bias, mean, inv_std, activation, group = norm.args
    if given_dy is not dy or scale is None or group is not None or not is_like(x, y):
        return
    spared, tensors = [(kiln.batch_norm_backward, *norm.args)], (x, scale, mean, inv_std)
    # Inductor gets the three passes that make dx, and is spared the four that add and mask.
    if addition and masking and activation is None:
        arguments = addition[1], masking[1], tensors
        yield _Fusion(norm, [dy, *results(norm)], _add_mask_sums, arguments, 4 - 3, spared, 1)
    elif only_user(y) is norm and activation is not None and bias is not None:
        yield _Fusion(
            norm, results(norm), _activation_sums, (activation, bias, tensors), -3, spared, 2
        )
