"""What the finders share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from torch import Tensor, fx

from ... import native
from ..graphs import Nodes, aten, is_call, kiln, only_user, results
from ..planning import is_like

Layer = Sequence[Any]  # the arguments of kiln.convolve, up to its fusion
Call = tuple[Any, ...]  # a function and its arguments, which may be nodes


@dataclass(frozen=True)
class Fusion:
    place: fx.Node  # where all its arguments are known
    call: Call
    old: Nodes  # whose values the call gives
    result: fx.Node  # the convolution's, today
    spared_calls: Sequence[Call]  # of Kiln's
    spared_passes: int = 0  # of Inductor's, over tensors of the result's size; less any new ones
    small_kernels: int = 0  # that it adds, for values of each channel


def parts(convolution: Any) -> tuple[Layer, Any, Call]:
    """Its layer, the node of its result, and the call as it stands."""
    return convolution.args[:6], results(convolution)[0], (kiln.convolve, *convolution.args)


def is_plain(convolution: fx.Node) -> bool:
    return convolution.args[6] is None and not convolution.args[8]


def after(layer: Layer, function: str, **inputs: Tensor) -> list[Tensor]:
    """The result, and the sums of the function's further outputs."""
    ordered = [inputs[name] for name in native.operands_of(function)[0][1:]]
    outputs: list[Tensor] = kiln.convolve(*layer, function, ordered, False)
    return outputs


def addition(y: fx.Node) -> tuple[fx.Node, fx.Node] | None:
    """The sum that is all that reads y, and its other term."""
    total: Any = only_user(y)
    if not is_call(total, aten.add.Tensor) or total.kwargs:
        return None
    other = total.args[1] if total.args[0] is y else total.args[0]
    return (total, other) if other is not y and is_like(other, y) else None
