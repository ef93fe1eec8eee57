"""Autocast rounds each layer's parameters in kernels of their own, which are mostly launch."""

from collections import defaultdict
from typing import Any

import torch
from torch import fx

from .graphs import aten, is_call, kiln, substitute, uncast
from .planning import value

# A larger one fills the chip by itself, and should not be kept for longer than it is needed.
_MOST_ELEMENTS = 1 << 23
# Where each operator takes parameters. Inductor could fuse no cast into these.
_PLACES = {kiln.convolve.default: (1,), aten.mm.default: (1,), aten.addmm.default: (0, 2)}


def merge(graph: fx.Graph) -> None:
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
