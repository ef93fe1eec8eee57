"""A bias, a residual and an activation after a convolution."""

from collections.abc import Iterator
from typing import Any

from torch import Tensor, fx
from torch.nn import functional

from ..graphs import FUNCTIONAL, aten, is_call, only_user, reading, uncast
from ..planning import is_like, value
from .fusion import Fusion, Layer, addition, after, is_plain, parts

_ACTIVATIONS = {"relu": functional.relu, "silu": functional.silu}


def with_function(node: fx.Node) -> Iterator[Fusion]:
    """The steps spell the name of the catalog's function, which may not exist."""
    layer, y, plain = parts(node)
    steps = list(_steps(y)) if is_plain(node) else []
    while steps:
        last, words = steps[-1][0], [word for _, word, _ in steps]
        inputs = {name: tensor for *_, named in steps for name, tensor in named.items()}
        # If Inductor has more to do to the result, it reads and writes that all the same.
        passes = words.count("add") + 2 * _is_stored(last)
        yield Fusion(last, (_result, layer, "_".join(words), inputs), [last], y, [plain], passes)
        steps.pop()


def _result(layer: Layer, function: str, inputs: dict[str, Tensor]) -> Tensor:
    return after(layer, function, **inputs)[0]


def _steps(y: fx.Node) -> Iterator[tuple[fx.Node, str, dict[str, fx.Node]]]:
    """Each one's last node, its word in the function's name, and its inputs."""
    if bias := _bias(y):
        y = bias[0]
        yield y, "bias", {"bias": bias[1]}
    if added := addition(y):
        y = added[0]
        yield y, "add", {"residual" if bias else "b": added[1]}
    for name, activation in _ACTIVATIONS.items():
        if bias and (found := reading(y, activation)):
            yield found[0], name, {}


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


def _is_stored(node: fx.Node) -> bool:
    """Whether it must be in memory, for an operator that Inductor does not generate."""
    for user in node.users:
        if user.op == "output" or user.target is FUNCTIONAL or "kiln." in str(user.target):
            return True
    return any(getattr(user.target, "is_view", False) and _is_stored(user) for user in node.users)
