"""torch.compile(network, backend="kiln").

    layers.py        in Dynamo's graph: norms and pooling become Kiln's differentiable operators
    upsampling.py    there too: a form whose gradient needs no atomic additions
    expansion.py     and a widening convolution with its batchnorm, whose input is never stored
    convolutions.py  in the forward and the backward graph: convolutions become Kiln's operators
    fusions/         then each takes in its neighbours, where Kiln's planner expects a gain
    pointwise.py     some of batchnorm goes back to Inductor, to spare memory or a pass
    casts.py         and autocast's rounding of the parameters becomes one call
    lowerings.py     Inductor is told to call Kiln's operators as they are

Inductor compiles what is left.
"""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import fx
from torch._inductor.compile_fx import compile_fx
from torch._inductor.custom_graph_pass import CustomGraphPass

from . import casts, convolutions, fusions, layers, lowerings, pointwise


def compile_graph(
    graph: fx.GraphModule,
    inputs: list[Any],
    mode: str | None = None,
    options: dict[str, Any] | None = None,
) -> Any:
    """`mode` and `options` are Inductor's."""
    folds = layers.rewrite(graph)
    # Folding leaves two small kernels for each layer, which this merges.
    settings: dict[str, Any] = {"combo_kernels": True} if folds else {}
    settings |= torch._inductor.list_mode_options(mode or "default") | (options or {})
    return compile_fx(graph, inputs, config_patches=with_passes(settings))


def rewrite(graph: fx.Graph) -> None:
    """A forward or a backward graph."""
    convolutions.rewrite(graph)
    fusions.rewrite(graph)
    pointwise.add_residuals(graph)
    casts.merge(graph)
    casts.round_sums(graph)
    lowerings.register()


def with_passes(settings: dict[str, Any]) -> dict[str, Any]:
    hooks = {"joint_custom_post_pass": pointwise.save_less, "post_grad_custom_pre_pass": rewrite}
    return settings | {
        hook: _Pass(ours, settings.get(hook, getattr(torch._inductor.config, hook)))
        for hook, ours in hooks.items()
    }


class _Pass(CustomGraphPass):
    """Ours, after any that the user has on the same hook."""

    def __init__(self, ours: Callable[[fx.Graph], None], earlier: Any) -> None:
        self.ours, self.earlier = ours, earlier

    def __call__(self, graph: fx.Graph) -> None:
        if self.earlier is not None:
            self.earlier(graph)
        self.ours(graph)

    def uuid(self) -> Any:
        """For Inductor's cache: all that the rewriting depends on. None bypasses the cache."""
        earlier = self.earlier.uuid() if isinstance(self.earlier, CustomGraphPass) else None
        if self.earlier is not None and earlier is None:
            return None
        package = Path(__file__).parents[1]
        files = sorted([*package.rglob("*.py"), *package.glob("_native*.so")])
        stamps = [(file.name, file.stat().st_mtime_ns) for file in files]
        precision = torch.backends.cudnn.conv.fp32_precision
        return hashlib.sha256(repr((stamps, precision, earlier)).encode()).hexdigest()
