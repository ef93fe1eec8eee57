"""Saves no batchnorm's result that the backward pass only multiplies by.

That is so in a squeeze-and-excitation block. The batchnorm's input is saved anyway, and Inductor
works the result out again from that, as it would after its own batchnorm.
"""

from typing import Any

from torch import Tensor, fx
from torch.nn import functional

from .graphs import FUNCTIONAL, aten, calls, is_call, kiln, per_channel, results, trace_before


def rewrite(joint: fx.Graph) -> None:
    norm: Any
    for norm in calls(joint, FUNCTIONAL):
        if norm.args[0] is not kiln.batch_norm.default or norm.kwargs.get("residual") is not None:
            continue
        y, mean, inv_std, *_ = results(norm)
        later = [user for user in (y.users if y else ()) if _is_backward(user)]
        if mean and inv_std and later and all(is_call(user, aten.mul.Tensor) for user in later):
            given = [norm.kwargs.get(name) for name in ("x", "scale", "bias", "activation")]
            (again,) = trace_before(min(later), _normalized, mean, inv_std, *given)
            for user in later:
                user.replace_input_with(y, again)


def _is_backward(node: fx.Node) -> bool:
    return bool(node.meta.get("partitioner_tag") == "is_backward")


def _normalized(
    mean: Tensor,
    inv_std: Tensor,
    x: Tensor,
    scale: Tensor | None,
    bias: Tensor | None,
    activation: str | None,
) -> Tensor:
    y = (x - per_channel(mean, x)) * per_channel(inv_std if scale is None else inv_std * scale, x)
    y = y if bias is None else y + per_channel(bias, x)
    return (getattr(functional, activation)(y) if activation else y).to(x.dtype)
