"""Rewrites a whole network to use Kiln."""

import copy
import operator

import torch
from torch import distributed, fx, nn

from . import batchnorm, convolution, pooling
from .residual import add_relu


def convert(network: nn.Module, group: distributed.ProcessGroup | None = None) -> fx.GraphModule:
    """Returns a copy of `network`, which torch.fx must be able to trace, with Kiln's layers.

    A ReLU is folded into the batchnorm or addition before it, if nothing else reads that. A layer
    with an option that Kiln's lacks is an error, and never silently stays PyTorch's.
    """
    traced = fx.symbolic_trace(copy.deepcopy(network))
    for name, layer in list(traced.named_modules()):
        if type(layer) in batchnorm.LAYERS:
            traced.set_submodule(name, batchnorm.BatchNorm(layer, group=group))
        elif type(layer) in convolution.LAYERS:
            traced.set_submodule(name, convolution.Convolution(layer))
        elif type(layer) in pooling.LAYERS:
            traced.set_submodule(name, pooling.Pool(layer))
    for node in list(traced.graph.nodes):
        if _is_relu(traced, node):
            (source,) = node.all_input_nodes
            if len(source.users) == 1 and _take_on_relu(traced, source):
                node.replace_all_uses_with(source)
                traced.graph.erase_node(node)
    traced.recompile()
    return traced


def _layer(traced: fx.GraphModule, node: fx.Node) -> nn.Module | None:
    return traced.get_submodule(str(node.target)) if node.op == "call_module" else None


def _is_relu(traced: fx.GraphModule, node: fx.Node) -> bool:
    return node.target in (torch.relu, nn.functional.relu) or type(_layer(traced, node)) is nn.ReLU


def _take_on_relu(traced: fx.GraphModule, node: fx.Node) -> bool:
    """Makes `node` end in a ReLU, if it can."""
    layer = _layer(traced, node)
    if isinstance(layer, batchnorm.BatchNorm):
        # A layer that is called from two places may need the ReLU in only one.
        layer.relu = sum(_layer(traced, other) is layer for other in traced.graph.nodes) == 1
        return layer.relu
    if node.target is operator.add and len(node.all_input_nodes) == 2:
        node.target = add_relu
        return True
    return False
