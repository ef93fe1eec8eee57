"""ATen's convolution and its backward pass as Kiln's operators, each direction by itself."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, fx
from torch._inductor.fx_passes.post_grad import remove_noop_ops
from torch._inductor.fx_utils import FakeTensorUpdater

from .. import operators
from .graphs import (
    aten,
    calls,
    is_call,
    kiln,
    only_user,
    per_channel,
    prims,
    results,
    substitute,
)
from .planning import Refusal, is_channels_last, microseconds, value


@dataclass(frozen=True)
class _Layer:
    strides: Sequence[int]
    pads: Sequence[int]
    dilations: Sequence[int]
    transposed: bool
    output_pads: Sequence[int]
    groups: int
    channels_last: bool

    @property
    def geometry(self) -> list[int]:
        return [*self.strides, *self.pads, *self.dilations, self.groups]

    def laid_out(self, tensor: Tensor) -> Tensor:
        """A slice of channels, such as a concatenation's gradient, is read where it is."""
        if self.channels_last and is_channels_last(tensor) and tensor.stride(1) == 1:
            return tensor
        return tensor.contiguous(memory_format=operators.layout(tensor.dim(), self.channels_last))

    def output_length(self, axis: int, length: int, taps: int) -> int:
        overhang = (taps - 1) * self.dilations[axis] + 1 - 2 * self.pads[axis]
        if self.transposed:
            return (length - 1) * self.strides[axis] + overhang + self.output_pads[axis]
        return (length - overhang) // self.strides[axis] + 1

    def forward(self, x: Tensor, w: Tensor, bias: Tensor | None) -> Tensor:
        filters = w.shape[1] * self.groups if self.transposed else w.shape[0]
        image = map(self.output_length, range(x.dim() - 2), x.shape[2:], w.shape[2:])
        settings = [x.shape[0], filters, *image], self.geometry, self.transposed, self.channels_last
        y = kiln.convolve(self.laid_out(x), self.laid_out(w), *settings, None, [], False)[0]
        return y if bias is None else y + per_channel(bias, y)

    def data_gradient(self, dy: Tensor, x: Tensor, w: Tensor) -> Tensor:
        settings = x.shape, self.geometry, not self.transposed, self.channels_last
        return kiln.convolve(self.laid_out(dy), self.laid_out(w), *settings, None, [], False)[0]

    def weight_gradient(self, dy: Tensor, x: Tensor, w: Tensor, dtype: torch.dtype) -> Tensor:
        pair = map(self.laid_out, (dy, x) if self.transposed else (x, dy))
        return kiln.weight_gradient(*pair, w.shape, self.geometry, self.channels_last, dtype)


def _layer(settings: Sequence[Any], *tensors: fx.Node) -> _Layer:
    """`settings` are the six arguments of both ATen operators, from the strides to the groups."""
    found: list[fx.Node] = []
    fx.map_arg(tuple(settings), found.append)
    if found:
        raise Refusal("a setting is only known at run time")
    rank = value(tensors[0]).dim()
    spread = [
        list(part) * (rank - 2) if isinstance(part, Sequence) and len(part) == 1 else part
        for part in settings
    ]
    # One tensor's strides may suit both layouts.
    channels_last = any(is_channels_last(value(node)) for node in tensors)
    return _Layer(*spread, channels_last=channels_last)  # type: ignore[misc]


def _offer(place: fx.Node, old: fx.Node, function: Callable[..., Tensor], *arguments: Any) -> None:
    microseconds(function, *arguments)  # It raises a Refusal.
    substitute(place, [old], function, *arguments)


def _rewrite_forward(node: Any) -> None:
    x, w, bias, *settings = node.args
    try:
        # The result has PyTorch's layout, unless its strides suit both.
        y = value(node)
        layer = _layer(settings, *((x, w) if y.stride(1) == 1 and y.is_contiguous() else (node,)))
        _offer(node, node, layer.forward, x, w, bias)
    except Refusal as refusal:
        refusal.report("conv_bwd_data" if settings[3] else "conv_fwd", value(x))


def _rewrite_backward(node: Any) -> None:
    dy, x, w, _, *settings, _ = node.args
    dx, dw, dbias = results(node)
    if dx is not None:
        try:
            _offer(node, dx, _layer(settings, x, w).data_gradient, dy, x, w)
        except Refusal as refusal:
            refusal.report("conv_fwd" if settings[3] else "conv_bwd_data", value(dy))
    if dw is not None:
        # Under autocast the sums go straight to the parameter's f32.
        last: Any = only_user(dw)
        if not is_call(last, prims.convert_element_type.default) or last.args[1] != torch.float32:
            last = dw
        try:
            function = _layer(settings, x, w).weight_gradient
            _offer(node, last, function, dy, x, w, value(last).dtype)
        except Refusal as refusal:
            refusal.report("conv_bwd_weight", value(x))
        if last is not dw and not last.users:
            node.graph.erase_node(last)
    node.update_arg(10, [part is not None and bool(part.users) for part in (dx, dw, dbias)])


def rewrite(graph: fx.Graph) -> None:
    fakes = FakeTensorUpdater(graph)
    for node in calls(graph, aten.convolution.default):
        _rewrite_forward(node)
    for node in calls(graph, aten.convolution_backward.default):
        _rewrite_backward(node)
    graph.eliminate_dead_code()
    # Where lengths may change, tracing takes a gradient to be channels first, and copies it.
    fakes.incremental_update()
    remove_noop_ops(graph)
    graph.eliminate_dead_code()
