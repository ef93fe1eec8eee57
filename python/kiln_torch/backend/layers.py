"""Norms and pooling in Dynamo's graph become Kiln's own operators, with what follows them."""

import operator
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, fx
from torch.nn import functional

from . import expansion, replacements, upsampling
from .graphs import in_one_mode, is_call, only_user
from .planning import (
    Refusal,
    have_one_layout,
    is_channels_last,
    is_like,
    only_planned,
    stand_in,
    value,
)

# By the functions, and the names of the tensors' methods, that compute them.
_ACTIVATIONS = {
    **dict.fromkeys((functional.relu, torch.relu, torch.relu_, "relu", "relu_"), "relu"),
    functional.silu: "silu",
    functional.hardswish: "hardswish",
}
_CONVOLUTIONS = (torch.conv2d, torch.conv3d, torch.conv_transpose2d, torch.conv_transpose3d)
_REARRANGEMENTS = ("permute", torch.permute, "transpose", torch.transpose, "flatten")
_POOLINGS: dict[object, tuple[Callable[..., Tensor], int]] = {
    functional.max_pool2d: (replacements.max_pool, 2),
    functional.max_pool3d: (replacements.max_pool, 3),
    functional.avg_pool2d: (replacements.avg_pool, 2),
    functional.avg_pool3d: (replacements.avg_pool, 3),
}


@dataclass(frozen=True)
class _Replacement:
    operation: str  # for the report
    function: Callable[..., Tensor]
    keywords: dict[str, Any] = field(default_factory=dict)
    absorbed: tuple[fx.Node, ...] = ()  # the nodes after it that it computes too


def rewrite(graph: fx.GraphModule) -> int:
    """Returns how many batchnorms it folded into weights. Checkpointed parts are graphs of their
    own, whose norms and pooling stay Inductor's."""
    folds = sum(_fold(node) for node in list(graph.graph.nodes))
    for node in list(graph.graph.nodes):
        if (replacement := _replacement(node)) is not None:
            try:
                _try_out(node, replacement)
                _replace(node, replacement)
            except Refusal as refusal:
                refusal.report(replacement.operation, value(node))
    upsampling.widen_results(graph.graph)
    expansion.rewrite(graph.graph)
    _count_batches_together(graph.graph)
    graph.recompile()
    return folds


def _replace(node: fx.Node, replacement: _Replacement) -> None:
    if "dtype" in replacement.keywords:
        _protect_input(node)
    node.target, node.kwargs = replacement.function, {**node.kwargs, **replacement.keywords}
    if "residual" in replacement.keywords:
        replacement.absorbed[0].prepend(node)
    for later in replacement.absorbed:
        later.replace_all_uses_with(node)
        node.graph.erase_node(later)


def _fold(norm: Any) -> bool:
    """Makes a batchnorm with frozen statistics part of the convolution just before it."""
    layer = norm.prev
    if not is_call(norm, functional.batch_norm) or not is_call(layer, torch.conv2d, torch.conv3d):
        return False
    if len(norm.args) != 8 or norm.args[0] is not layer or len(layer.args) < 3 or layer.kwargs:
        return False
    _, *parameters, training, _, epsilon = norm.args
    is_batched = value(layer).dim() == value(layer.args[1]).dim()
    if training or value(norm).requires_grad or len(layer.users) > 1 or not is_batched:
        return False
    norm.target, norm.args = replacements.folded, (layer.target, layer.args, parameters, epsilon)
    norm.graph.erase_node(layer)
    return True


def _count_batches_together(graph: fx.Graph) -> None:
    """Each batchnorm layer adds 1 to a counter, in a kernel of its own."""
    steps: list[Any] = [
        only_user(node)
        for node in graph.find_nodes(op="placeholder")
        if "num_batches_tracked" in node.name and only_user(node)
    ]
    steps = [node for node in steps if (node.target, node.args[1:]) == ("add_", (1,))]
    steps = [node for node in steps if not node.users and not node.kwargs]
    if len(steps) > 1:
        with graph.inserting_before(max(steps)):
            graph.call_function(torch._foreach_add_, ([node.args[0] for node in steps], 1))
        for node in steps:
            graph.erase_node(node)


def _protect_input(node: fx.Node) -> None:
    """Kiln keeps a norm's input for the backward pass, where PyTorch may keep a copy in another
    type or layout. The network is then free to write over the original."""
    source = node.all_input_nodes[0]
    if value(source)._version != 0:
        with node.graph.inserting_before(node):
            clone = node.graph.call_function(torch.clone, (source,))
        clone.meta = source.meta.copy()
        node.replace_input_with(source, clone)


def _replacement(node: fx.Node) -> _Replacement | None:
    if node.op != "call_function" or not isinstance(value(node), Tensor):
        return None
    if node.target is functional.batch_norm:
        keywords, absorbed = _residual_after(node)
        activation, more = _activation_after([node, *absorbed][-1])
        if not absorbed or activation == {"activation": "relu"}:
            keywords, absorbed = keywords | activation, absorbed + more
        return _Replacement("batchnorm_fwd", replacements.batch_norm, keywords, absorbed)
    if node.target is functional.group_norm:
        keywords, absorbed = _activation_after(node)
        last = [node, *absorbed][-1]
        keywords |= {"dtype": _type_needed(last), "keeps_layout": _takes_any_layout(last)}
        return _Replacement("groupnorm_fwd", replacements.group_norm, keywords, absorbed)
    if node.target in (functional.layer_norm, functional.rms_norm, torch.rms_norm):
        is_rms = node.target is not functional.layer_norm
        function: Any = replacements.rms_norm if is_rms else replacements.layer_norm
        return _Replacement("layernorm_fwd", function, {"dtype": _type_needed(node)})
    if node.target is functional.adaptive_avg_pool2d and node.args[1:] in ((1,), ((1, 1),)):
        x = value(node.all_input_nodes[0])
        if all(isinstance(length, int) for length in x.shape[2:]):  # They are the window.
            keywords = {"channels_last": is_channels_last(x)}
            return _Replacement("pool_fwd", replacements.global_average, keywords)
    if node.target is functional.interpolate and (factors := _powers_of_two(node)):
        keywords = {"dtype": _type_needed(node), "channels_last": is_channels_last(value(node))}
        return _Replacement("upsampling", upsampling.interpolate, keywords | {"factors": factors})
    if node.target in _POOLINGS:
        function, axes = _POOLINGS[node.target]
        keywords = {"axes": axes, "channels_last": is_channels_last(value(node))}
        return _Replacement("pool_fwd", function, keywords)
    return None


def _powers_of_two(node: fx.Node) -> tuple[int, ...]:
    """By which an image with a gradient grows. A single pixel may grow by any number."""
    x, y = value(node.all_input_nodes[0]), value(node)
    pairs = list(zip(x.shape[2:], y.shape[2:], strict=True))
    if not y.requires_grad or y.dim() != 4 or not all(isinstance(n, int) for n in sum(pairs, ())):
        return ()
    is_plain = all(
        old == 1 or (new % old == 0 and (new // old).bit_count() == 1) for old, new in pairs
    )
    return tuple(new // old for old, new in pairs) if is_plain else ()


def _next_step(node: fx.Node) -> fx.Node | None:
    """The call that is all that reads `node`, unless gradients were switched off between them."""
    user = only_user(node)
    if user is None or user.op not in ("call_function", "call_method"):
        return None
    is_tensor = isinstance(value(user), Tensor)
    return user if is_tensor and value(user).requires_grad == value(node).requires_grad else None


def _activation_after(node: fx.Node) -> tuple[dict[str, Any], tuple[fx.Node, ...]]:
    user = _next_step(node)
    if user is None or user.target not in _ACTIVATIONS:
        return {}, ()
    return {"activation": _ACTIVATIONS[user.target]}, (user,)


def _residual_after(node: fx.Node) -> tuple[dict[str, Any], tuple[fx.Node, ...]]:
    """The norm then moves down to the sum, so nothing on the way may touch its arguments."""
    total = _next_step(node)
    if not is_call(total, operator.add, operator.iadd) or total is None:
        return {}, ()
    first, second = total.args
    residual = second if first is node else first
    if residual is node or (first is not node and total.target is operator.iadd):
        return {}, ()
    sources = node.all_input_nodes
    is_touched = any(node < user < total for source in sources for user in source.users)
    if is_touched or value(sources[0])._version != 0 or not is_like(residual, node):
        return {}, ()
    if not in_one_mode(node, total):
        return {}, ()
    return {"residual": residual}, (total,)


def _is_only_input_to(node: fx.Node, targets: tuple[object, ...]) -> bool:
    return bool(node.users) and all(
        user.target in targets and user.args[:1] == (node,) for user in node.users
    )


def _type_needed(node: fx.Node) -> torch.dtype:
    """Autocast has a norm write f32, which the layers after it at once round."""
    read = node
    while (user := only_user(read)) is not None and user.target in _REARRANGEMENTS:
        read = user
    if _is_only_input_to(read, (*_CONVOLUTIONS, functional.linear)):
        first, *others = {value(user).dtype for user in read.users}
        if not others:
            return first
    return value(node).dtype


def _takes_any_layout(node: fx.Node) -> bool:
    """PyTorch's group norm writes channels first on a GPU, and later views may rely on that."""
    if is_channels_last(value(node)):
        return True
    return _is_only_input_to(node, _CONVOLUTIONS) and all(
        is_channels_last(value(user)) for user in node.users
    )


def _try_out(node: fx.Node, replacement: _Replacement) -> None:
    """Plans the replacement in both directions, since Kiln's own operators have no fallback."""
    last = [node, *replacement.absorbed][-1]
    expected = value(last)
    with only_planned(gradients=expected.requires_grad):
        given = node.args, {**node.kwargs, **replacement.keywords}
        arguments, keywords = fx.map_arg(given, stand_in)
        y = replacement.function(*arguments, **keywords)
        if y.requires_grad:
            y.backward(torch.empty_like(y))
    if y.dtype != replacement.keywords.get("dtype", expected.dtype):
        raise Refusal("autocast changes its type")
    is_free = _is_only_input_to(last, _CONVOLUTIONS) and _takes_any_layout(last)
    if not is_free and not have_one_layout(y, expected):
        raise Refusal("PyTorch's result has another layout")
