"""Autocast's changes of type, for many parameters in one call."""

from collections import defaultdict
from typing import Any

import torch
from torch import fx

from .graphs import aten, is_call, kiln, only_user, prims, substitute, uncast
from .planning import value

# A larger one fills the chip by itself, and should not be kept for longer than it is needed.
_MOST_ELEMENTS = 1 << 23
# Where each operator takes parameters. Inductor could fuse no cast into these.
_PLACES = {kiln.convolve.default: (1,), aten.mm.default: (1,), aten.addmm.default: (0, 2)}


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
    """PyTorch rounds a bias's gradient to autocast's type before it widens it, and Inductor would
    not. A call of Kiln's keeps that rounding, and widens them all."""
    end = graph.output_node()
    nodes = [node for node in end.all_input_nodes if _is_widened_sum(node) and only_user(node)]
    if nodes:
        substitute(end, nodes, kiln.cast, [node.args[0] for node in nodes], torch.float32)
        graph.eliminate_dead_code()


def _is_widened_sum(node: Any) -> bool:
    if not is_call(node, prims.convert_element_type.default) or node.args[1] != torch.float32:
        return False
    source = node.args[0]
    while is_call(source, aten.view.default, aten.reshape.default):
        source = source.args[0]
    is_narrow = value(source).dtype in (torch.float16, torch.bfloat16)
    return is_narrow and is_call(source, aten.sum.dim_IntList) and value(node).dim() == 1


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
