"""Reading and editing the forward and backward graphs, whose nodes are ATen's operators."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, fx
from torch._inductor.pattern_matcher import fwd_only

from .planning import is_like, value

aten, prims, kiln = torch.ops.aten, torch.ops.prims, torch.ops.kiln

FUNCTIONAL = torch.ops.higher_order.auto_functionalized_v2  # wraps an operator that writes

Nodes = Sequence[fx.Node | None]


def is_call(node: Any, *targets: object) -> bool:
    return isinstance(node, fx.Node) and node.op == "call_function" and node.target in targets


def calls(graph: fx.Graph, target: object) -> list[fx.Node]:
    return [node for node in graph.nodes if is_call(node, target)]


def only_user(node: fx.Node | None) -> fx.Node | None:
    return next(iter(node.users)) if node is not None and len(node.users) == 1 else None


def in_one_mode(first: fx.Node, last: fx.Node) -> bool:
    """In Dynamo's graph, a node that switches gradients or autocast has no tensor for its value."""
    between = (node for node in first.graph.nodes if first < node < last)
    return all(isinstance(value(node), Tensor) for node in between)


def results(node: fx.Node) -> list[fx.Node | None]:
    """Of a node that has several. None for one that is not used."""
    used = {user.args[1]: user for user in node.users if is_call(user, operator.getitem)}
    return [used.get(index) for index in range(len(value(node)))]


def uncast(node: Any) -> Any:
    """The f32 tensor that autocast made this one from, or else itself."""
    is_cast = is_call(node, prims.convert_element_type.default)
    return node.args[0] if is_cast and value(node.args[0]).dtype == torch.float32 else node


def per_channel(values: Tensor, x: Tensor) -> Tensor:
    return values.view(-1, *[1] * (x.dim() - 2))


def _trace(function: Callable[..., Any], *arguments: Any) -> tuple[fx.Graph, dict[fx.Node, Any]]:
    """A graph of the call, and the nodes among the arguments that its inputs stand for."""

    def call(*fakes: Any) -> Any:
        return function(*fx.map_arg(arguments, dict(zip(inputs, fakes, strict=True)).__getitem__))

    found: dict[fx.Node, None] = {}
    fx.map_arg(arguments, found.setdefault)
    inputs = list(found)
    fakes = [value(node) for node in inputs]
    with torch._guards.detect_fake_mode(fakes), torch.no_grad():
        graph: fx.Graph = fwd_only(call, fakes, run_functional_passes=False).graph
    graph.eliminate_dead_code()
    return graph, dict(zip(graph.find_nodes(op="placeholder"), inputs, strict=True))


def _reuse_length(node: fx.Node) -> None:
    """A tensor that is asked for its length has one more reader, and can no longer be fused."""
    for earlier in node.graph.nodes:
        length = earlier.meta.get("val")
        if isinstance(length, torch.SymInt) and length.node.expr == value(node).node.expr:
            if earlier is not node:
                node.replace_all_uses_with(earlier)
            return


def trace_before(place: fx.Node, function: Callable[..., Any], *arguments: Any) -> list[fx.Node]:
    """Puts a call into the graph, and gives the nodes of its results."""
    traced, copies = _trace(function, *arguments)
    with place.graph.inserting_before(place):
        new: Any = place.graph.graph_copy(traced, copies)
    for node in copies.values():
        if getattr(node.target, "namespace", None) == "kiln":
            # Inductor then gives the operator the strides that it was planned for.
            node.meta["eager_input_vals"] = fx.map_arg((node.args, node.kwargs), value)
        elif isinstance(node.meta.get("val"), torch.SymInt):
            _reuse_length(node)
    return [new] if isinstance(new, fx.Node) else list(new)


def substitute(place: fx.Node, old: Nodes, function: Callable[..., Any], *arguments: Any) -> None:
    """Puts a call before `place`, whose results take over from the `old` nodes."""
    for before, after in zip(old, trace_before(place, function, *arguments), strict=True):
        if before is not None:
            before.replace_all_uses_with(after)


def reading(node: fx.Node, function: Callable[..., Any], others: int = 0) -> list[fx.Node]:
    """Matches all that reads `node` with function(node, *others), as Inductor decomposes that.

    The others are like `node`. It gives the last node and then the others, or else nothing.
    """
    traced, given = _trace(lambda x: function(x, *(x.clone() for _ in range(others))), node)
    (first,) = given
    unknown = calls(traced, aten.clone.default)[:others]
    last: Any = traced.output_node().args[0]
    # The nodes that depend on the first input, and those of the graph that may be each.
    candidates = {first: [node]}
    for step in traced.nodes:
        sources = [one for one in step.all_input_nodes if one in candidates]
        if sources and step not in unknown and step.op != "output":
            users = (user for one in candidates[sources[0]] for user in one.users)
            candidates[step] = [user for user in users if user.target is step.target]
    for end in candidates[last]:
        matched = {first: node}
        if _unify(last, end, matched, unknown):
            inner = {matched[step] for step in candidates}
            is_closed = all(inner >= set(one.users) for one in inner - {end})
            if is_closed and all(is_like(matched[one], node) for one in unknown):
                return [end, *(matched[one] for one in unknown)]
    return []


def _unify(pattern: Any, actual: Any, matched: dict[fx.Node, fx.Node], unknown: Nodes) -> bool:
    if not isinstance(pattern, fx.Node) or not isinstance(actual, fx.Node):
        return bool(pattern == actual)
    if pattern in matched or pattern in unknown:
        return matched.setdefault(pattern, actual) is actual
    matched[pattern] = actual
    outlines = [(one.target, len(one.args), one.kwargs) for one in (pattern, actual)]
    pairs = zip(pattern.args, actual.args, strict=False)
    return outlines[0] == outlines[1] and all(_unify(*pair, matched, unknown) for pair in pairs)
