"""Batchnorm's last step in ATen's operators, for where Inductor can fuse it with a neighbour."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, fx
from torch.nn import functional

from .graphs import (
    FUNCTIONAL,
    aten,
    calls,
    is_call,
    kiln,
    results,
    substitute,
    trace_before,
)
from .moments import normalized


def save_less(joint: fx.Graph) -> None:
    """Saves no batchnorm's result that the backward pass only multiplies by.

    That is so in a squeeze-and-excitation block. The batchnorm's input is saved anyway, and the
    result is worked out again from that, as after Inductor's own batchnorm.
    """
    norm: Any
    for norm in calls(joint, FUNCTIONAL):
        if (
            norm.args[0] is not kiln.batch_norm_forward.default
            or norm.kwargs.get("residual") is not None
        ):
            continue
        y, mean, inv_std, *_ = results(norm)
        later = [user for user in (y.users if y else ()) if _is_backward(user)]
        if mean and inv_std and later and all(is_call(user, aten.mul.Tensor) for user in later):
            given = [norm.kwargs.get(name) for name in ("x", "scale", "bias")]
            call = _again, [*given, mean, inv_std], norm.kwargs.get("activation")
            (again,) = trace_before(min(later), *call)
            for user in later:
                user.replace_input_with(y, again)


def add_residuals(graph: fx.Graph) -> None:
    """Where the residual is another batchnorm's result, one pass then does both."""
    main: Any
    side: Any
    for main in calls(graph, kiln.normalize.default):
        side = main.args[3]
        if side is None:
            continue
        is_plain = is_call(side, kiln.normalize.default) and side.args[3] is side.args[7] is None
        norms, others = (
            ([main, side], []) if is_plain and len(side.users) == 1 else ([main], [side])
        )
        branches = [(*node.args[:3], *node.args[4:7]) for node in norms]
        substitute(main, [main], _added, branches, others, main.args[7])
    graph.eliminate_dead_code()


def _is_backward(node: fx.Node) -> bool:
    return bool(node.meta.get("partitioner_tag") == "is_backward")


def _again(tensors: Sequence[Any], activation: str | None) -> Tensor:
    return _activated(normalized(*tensors), activation).to(tensors[0].dtype)


def _added(branches: Sequence[Any], others: Sequence[Tensor], activation: str | None) -> Tensor:
    first, *rest = (
        normalized(x, scale, bias, mean, torch.rsqrt(variance + epsilon))
        for x, scale, bias, mean, variance, epsilon in branches
    )
    return _activated(sum([*rest, *others], first), activation).to(branches[0][0].dtype)


def _activated(y: Tensor, activation: str | None) -> Tensor:
    return getattr(functional, activation)(y) if activation else y
