"""A convolution and its batchnorm in training, worked out another way that moves fewer bytes.

The two passes then save other tensors than they would have, so this is done in Dynamo's graph,
before it is differentiated.
"""

from contextlib import suppress
from typing import Any

import torch
from torch import fx

from .. import replacements
from ..graphs import calls, in_one_mode, is_call, only_user
from ..planning import Refusal, only_planned, stand_in, value
from . import expansion, pooling
from .join import Join, Norm


def rewrite(graph: fx.Graph) -> None:
    node: Any
    for node in calls(graph, replacements.batch_norm):
        if len(node.args) == 1 + len(Norm._fields) and _can_move(node.args[0], node):
            norm = Norm(*node.args[1:])
            if norm.scale is not None and norm.bias is not None:
                with suppress(Refusal):
                    if join := expansion.find(node, norm) or pooling.find(node, norm):
                        _make(join, node)


def _can_move(layer: Any, norm: fx.Node) -> bool:
    """Whether it is a convolution without a bias that could as well run where the norm does."""
    if not is_call(layer, torch.conv2d) or len(layer.args) != 7 or layer.args[2] is not None:
        return False
    x, w = layer.args[:2]
    # Nothing may write over an input that is saved, but autocast saves a copy.
    is_saved = value(w).requires_grad and value(x).dtype == value(layer).dtype
    is_steady = is_saved or value(x)._version == 0
    is_residual = norm.kwargs.get("residual") is layer
    is_alone = only_user(layer) is norm and only_user(w) is layer and not is_residual
    return is_alone and is_steady and in_one_mode(layer, norm) and value(norm).requires_grad


def _make(join: Join, norm: Any) -> None:
    with only_planned(gradients=True):  # It raises a Refusal.
        y = join.function(*fx.map_arg(join.arguments, stand_in))
        y.backward(torch.empty_like(y))
    layer = norm.args[0]
    join.last.target, join.last.args, join.last.kwargs = join.function, join.arguments, {}
    for node in (norm, layer):
        if node is not join.last:
            node.graph.erase_node(node)
