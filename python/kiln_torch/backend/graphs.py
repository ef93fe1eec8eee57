"""Reading and editing the forward and backward graphs, whose nodes are ATen's operators."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, fx
from torch._inductor.pattern_matcher import fwd_only

from .planning import value

aten, prims, kiln = torch.ops.aten, torch.ops.prims, torch.ops.kiln

Nodes = Sequence[fx.Node | None]


def is_call(node: Any, *targets: object) -> bool:
    return isinstance(node, fx.Node) and node.op == "call_function" and node.target in targets


def calls(graph: fx.Graph, target: object) -> list[fx.Node]:
    return [node for node in graph.nodes if is_call(node, target)]


def only_user(node: fx.Node | None) -> fx.Node | None:
    return next(iter(node.users)) if node is not None and len(node.users) == 1 else None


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


def substitute(place: fx.Node, old: Nodes, function: Callable[..., Any], *arguments: Any) -> None:
    """Traces a call into the graph before `place`. Its results take over from the `old` nodes."""
    traced, copies = _trace(function, *arguments)
    with place.graph.inserting_before(place):
        new: Any = place.graph.graph_copy(traced, copies)
    for node in copies.values():
        if getattr(node.target, "namespace", None) == "kiln":
            # Inductor then gives the operator the strides that it was planned for.
            node.meta["eager_input_vals"] = fx.map_arg((node.args, node.kwargs), value)
        elif isinstance(node.meta.get("val"), torch.SymInt):
            _reuse_length(node)
    new = [new] if isinstance(new, fx.Node) else new
    for before, after in zip(old, new, strict=True):
        if before is not None:
            before.replace_all_uses_with(after)


def end_of(function: Callable[..., Any], node: fx.Node) -> fx.Node | None:
    """If all that reads `node` is `function`, as Inductor decomposes it, its last node."""
    traced, matched = _trace(function, node)
    _, *steps, _ = traced.nodes
    for step in steps:
        call = step.target, *fx.map_arg((step.args, step.kwargs), matched.__getitem__)
        users = matched[step.all_input_nodes[0]].users
        same = [user for user in users if (user.target, user.args, user.kwargs) == call]
        if not same:
            return None
        matched[step] = same[0]
    *inner, last = matched.values()
    return last if all(user in (*inner, last) for one in inner for user in one.users) else None
