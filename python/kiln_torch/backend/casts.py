"""Autocast's changes of type, for many parameters in one call."""

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor, fx

from .graphs import aten, is_call, kiln, only_user, prims, substitute, trace_before, uncast
from .planning import value

# A larger one fills the chip by itself, and should not be kept for longer than it is needed.
_MOST_ELEMENTS = 1 << 23
# Where each operator takes parameters. Inductor could fuse no cast into these.
_PLACES = {kiln.convolve.default: (1,), aten.mm.default: (1,), aten.addmm.default: (0, 2)}
_RELABELLINGS = aten.view.default, aten.reshape.default, prims.convert_element_type.default


def merge(graph: fx.Graph) -> None:
    """Each layer's parameters are rounded in kernels of their own, which are mostly launch."""
    inputs = graph.find_nodes(op="placeholder")
    casts: dict[tuple[torch.device, torch.dtype], list[fx.Node]] = defaultdict(list)
    for parameter in inputs:
        for node in parameter.users:
            if uncast(node) is parameter and _is_small(node) and _is_weight(node):
                casts[value(node).device, value(node).dtype].append(node)
    for (_, dtype), nodes in casts.items():
        if len(nodes) > 1 and max(inputs) < min(nodes):
            substitute(max(inputs).next, nodes, kiln.cast, list(map(uncast, nodes)), dtype)
    graph.eliminate_dead_code()


def round_sums(graph: fx.Graph) -> None:
    """PyTorch rounds the gradient of a linear layer's bias to autocast's type before it widens it,
    and Inductor would not. A call of Kiln's keeps that rounding, and widens them all. A
    convolution's stays in f32, as does that of its weights."""
    if not any(node.name.startswith("tangents") for node in graph.find_nodes(op="placeholder")):
        return
    end = graph.output_node()
    types = {node: _summed_type(node) for node in end.all_input_nodes if only_user(node)}
    for dtype in (torch.float16, torch.bfloat16):
        if nodes := [node for node in types if types[node] == dtype]:
            for old, new in zip(nodes, trace_before(end, _round, nodes, dtype), strict=True):
                end.replace_input_with(old, new)


def _round(sums: list[Tensor], dtype: torch.dtype) -> Any:
    return kiln.cast([tensor.to(dtype) for tensor in sums], torch.float32)


def _summed_type(node: Any) -> Any:
    """The type of the terms, if it is a vector in f32 that autograd made by summing rows."""
    total, vector = node, value(node)
    if not isinstance(vector, Tensor) or vector.dim() != 1 or vector.dtype != torch.float32:
        return None
    while is_call(total, *_RELABELLINGS):
        total = total.args[0]
    if not is_call(total, aten.sum.dim_IntList) or value(total.args[0]).dim() != 2:
        return None
    # A GPU's autocast widens the sum that undoes a broadcast, which keeps its axes.
    is_autograds = "dtype" not in total.kwargs or total.args[2:] == (True,)
    return value(total.args[0]).dtype if is_autograds else None


def _is_small(node: fx.Node) -> bool:
    count = value(node).numel()
    return isinstance(count, int) and count <= _MOST_ELEMENTS


def _is_weight(node: Any) -> bool:
    for user in node.users:
        if is_call(user, aten.permute.default) and _is_weight(user):
            return True
        places = _PLACES.get(user.target, ())
        if any(user.args[place] is node for place in places):
            return True
    return False
