"""torch.compile(network, backend="kiln").

Norms and pooling in Dynamo's graph become Kiln's own operators, and Inductor compiles the rest.
Inductor leaves convolutions to PyTorch's operator, where they are served as in a converted network.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, fx, nn
from torch._inductor.compile_fx import compile_fx
from torch._subclasses.fake_tensor import unset_fake_temporarily
from torch.nn import functional

from . import native, replacements, reporting

# By the functions, and the names of the tensors' methods, that compute them.
_ACTIVATIONS = {
    **dict.fromkeys((functional.relu, torch.relu, torch.relu_, "relu", "relu_"), "relu"),
    functional.silu: "silu",
    functional.hardswish: "hardswish",
}
_CONVOLUTIONS = (torch.conv2d, torch.conv3d, torch.conv_transpose2d, torch.conv_transpose3d)
_POOLINGS: dict[object, tuple[Callable[..., Tensor], int]] = {
    functional.max_pool2d: (replacements.max_pool, 2),
    functional.max_pool3d: (replacements.max_pool, 3),
    functional.avg_pool2d: (replacements.avg_pool, 2),
    functional.avg_pool3d: (replacements.avg_pool, 3),
}


def compile_graph(
    graph: fx.GraphModule,
    inputs: list[Any],
    mode: str | None = None,
    options: dict[str, Any] | None = None,
) -> Callable[..., Any]:
    """`mode` and `options` are Inductor's."""
    rewrite(graph)
    settings = torch._inductor.list_mode_options(mode or "default") | (options or {})
    return _Served(compile_fx(graph, inputs, config_patches=settings))


class _Served(nn.Module):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__()
        self.forward = function
        native.mark(self)


@dataclass(frozen=True)
class _Replacement:
    operation: str  # for the report
    function: Callable[..., Tensor]
    last: fx.Node  # whose value it gives: the node's own, or that of the activation after it
    keywords: dict[str, Any] = field(default_factory=dict)


def rewrite(graph: fx.GraphModule) -> None:
    """Checkpointed parts are graphs of their own, and stay Inductor's."""
    for node in list(graph.graph.nodes):
        if (replacement := _replacement(node)) is None:
            continue
        if reason := _why_not(node, replacement):
            example = f"{_value(node).dtype} {list(_value(node).shape)}"
            reporting.count(reporting.Row(replacement.operation, "Inductor", 1, reason, example))
            continue
        if "dtype" in replacement.keywords:
            _protect_input(node)
        node.target, node.kwargs = replacement.function, {**node.kwargs, **replacement.keywords}
        if replacement.last is not node:
            replacement.last.replace_all_uses_with(node)
            graph.graph.erase_node(replacement.last)
    graph.recompile()


def _value(node: fx.Node) -> Any:
    """A fake tensor with the type and layout that eager PyTorch would give."""
    return node.meta.get("example_value")


def _protect_input(node: fx.Node) -> None:
    """Kiln keeps a norm's input for the backward pass, where PyTorch may keep a copy in another
    type or layout. The network is then free to write over the original."""
    source = node.all_input_nodes[0]
    if _value(source)._version != 0:
        with node.graph.inserting_before(node):
            clone = node.graph.call_function(torch.clone, (source,))
        clone.meta = source.meta.copy()
        node.replace_input_with(source, clone)


def _replacement(node: fx.Node) -> _Replacement | None:
    if node.op != "call_function" or not isinstance(_value(node), Tensor):
        return None
    if node.target is functional.batch_norm:
        last, activation = _with_activation(node)
        return _Replacement("batchnorm_fwd", replacements.batch_norm, last, activation)
    if node.target is functional.group_norm:
        last, activation = _with_activation(node)
        keywords = {"dtype": _type_needed(last), "keeps_layout": _takes_any_layout(last)}
        return _Replacement("groupnorm_fwd", replacements.group_norm, last, activation | keywords)
    if node.target in (functional.layer_norm, functional.rms_norm, torch.rms_norm):
        is_rms = node.target is not functional.layer_norm
        function: Any = replacements.rms_norm if is_rms else replacements.layer_norm
        return _Replacement("layernorm_fwd", function, node, {"dtype": _type_needed(node)})
    if node.target in _POOLINGS:
        function, axes = _POOLINGS[node.target]
        keywords = {"axes": axes, "channels_last": _is_channels_last(_value(node))}
        return _Replacement("pool_fwd", function, node, keywords)
    return None


def _with_activation(node: fx.Node) -> tuple[fx.Node, dict[str, Any]]:
    """Takes in the activation after `node`, if nothing else reads that."""
    user = next(iter(node.users)) if len(node.users) == 1 else None
    if user is None or user.op not in ("call_function", "call_method"):
        return node, {}
    name = _ACTIVATIONS.get(user.target)
    # Between the two, the graph may have switched gradients off.
    is_alike = name is not None and _value(user).requires_grad == _value(node).requires_grad
    return (user, {"activation": name}) if is_alike else (node, {})


def _is_only_input_to(node: fx.Node, targets: tuple[object, ...]) -> bool:
    return bool(node.users) and all(
        user.target in targets and user.args[:1] == (node,) for user in node.users
    )


def _type_needed(node: fx.Node) -> torch.dtype:
    """Autocast has a norm write f32, which the layers after it at once round."""
    if _is_only_input_to(node, (*_CONVOLUTIONS, functional.linear)):
        first, *others = {_value(user).dtype for user in node.users}
        if not others:
            return first
    return _value(node).dtype


def _is_channels_last(tensor: Tensor) -> bool:
    layout = torch.channels_last if tensor.dim() == 4 else torch.channels_last_3d
    return bool(torch._prims_common.suggest_memory_format(tensor) == layout)


def _takes_any_layout(node: fx.Node) -> bool:
    """PyTorch's group norm writes channels first on a GPU, and later views may rely on that."""
    if _is_channels_last(_value(node)):
        return True
    return _is_only_input_to(node, _CONVOLUTIONS) and all(
        _is_channels_last(_value(user)) for user in node.users
    )


def _hints(lengths: Any) -> list[int]:
    hints = [length if isinstance(length, int) else length.node.hint for length in lengths]
    if None in hints:
        raise NotImplementedError("a length depends on the data")
    return hints


def _stand_in(node: fx.Node) -> Any:
    value = _value(node)
    if not isinstance(value, Tensor):
        raise NotImplementedError("a setting is only known at run time")
    if type(value).__name__ != "FakeTensor" or value.device.type != native.device():
        raise NotImplementedError(f"Kiln needs plain tensors on {native.device()}")
    shape, strides = _hints(value.shape), _hints(value.stride())
    tensor = torch.empty_strided(shape, strides, dtype=value.dtype, device=value.device)
    return tensor.zero_().requires_grad_(value.requires_grad)


def _why_not(node: fx.Node, replacement: _Replacement) -> str | None:
    """Tries the replacement on zeros, in both directions. Kiln's own operators have no fallback."""
    expected = _value(replacement.last)
    try:
        with (
            reporting.set_aside() as rows,
            unset_fake_temporarily(),
            torch.set_grad_enabled(expected.requires_grad),
        ):
            arguments, keywords = fx.map_arg((node.args, node.kwargs), _stand_in)
            y = replacement.function(*arguments, **keywords, **replacement.keywords)
            if y.requires_grad:
                y.backward(torch.zeros_like(y))
    except torch.OutOfMemoryError:
        raise
    except RuntimeError as error:  # NotImplementedError is one.
        return str(error).splitlines()[0]
    if any(native.is_too_slow(row.reason) for row in rows):
        return "only a general instance takes it, and those are slow"
    if y.dtype != replacement.keywords.get("dtype", expected.dtype):
        return "autocast changes its type"
    strides = zip(y.stride(), _hints(expected.stride()), y.shape, strict=True)
    is_free = _is_only_input_to(replacement.last, _CONVOLUTIONS) and _takes_any_layout(
        replacement.last
    )
    if not is_free and any(ours != theirs and length > 1 for ours, theirs, length in strides):
        return "PyTorch's result has another layout"
    return None
