"""Work next to a convolution that it can do on its sums. docs/fusion.md has the library's side.

A finder yields what could follow one node, the most first. The first that is expected to be faster
than the nodes which it replaces is taken.
"""

from collections.abc import Callable, Iterator

from torch import fx

from ..graphs import aten, calls, kiln, substitute
from ..planning import SMALL_KERNEL_MICROSECONDS, Refusal, microseconds, pass_microseconds
from . import batchnorm, functions, linear
from .fusion import Fusion

_FINDERS: tuple[tuple[object, Callable[[fx.Node], Iterator[Fusion]]], ...] = (
    (kiln.convolve.default, batchnorm.with_gradient),
    (kiln.convolve.default, batchnorm.with_total),
    (kiln.convolve.default, functions.with_function),
    (kiln.convolve.default, batchnorm.with_statistics),
    (aten.mm.default, linear.with_gelu_gradient),
)


def rewrite(graph: fx.Graph) -> None:
    for target, find in _FINDERS:
        # Of two convolutions that are added, the later one takes the sum.
        for node in reversed(calls(graph, target)):
            if fusion := next(filter(is_faster, find(node)), None):
                substitute(fusion.place, fusion.old, *fusion.call)
                graph.eliminate_dead_code()


def is_faster(fusion: Fusion) -> bool:
    try:
        fused = microseconds(*fusion.call) + fusion.small_kernels * SMALL_KERNEL_MICROSECONDS
        apart = sum(microseconds(*call) for call in fusion.spared_calls)
        one_pass = pass_microseconds(fusion.result)
    except Refusal:
        return False
    return fused < apart + fusion.spared_passes * one_pass
