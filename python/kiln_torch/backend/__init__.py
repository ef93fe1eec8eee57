"""torch.compile(network, backend="kiln").

    layers.py        in Dynamo's graph: norms and pooling become Kiln's differentiable operators
    convolutions.py  in the forward and the backward graph: convolutions become Kiln's operators
    fusions.py       then each takes in its neighbours, where Kiln's planner expects a gain

Inductor compiles what is left.
"""

import hashlib
from pathlib import Path
from typing import Any

import torch
from torch import fx
from torch._inductor.compile_fx import compile_fx
from torch._inductor.custom_graph_pass import CustomGraphPass

from . import convolutions, fusions, layers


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
    theirs = settings.get(_HOOK, getattr(torch._inductor.config, _HOOK))
    return compile_fx(graph, inputs, config_patches=settings | {_HOOK: Pass(theirs)})


_HOOK = "post_grad_custom_pre_pass"


class Pass(CustomGraphPass):
    """Rewrites a forward or a backward graph, after any pass that the user has there."""

    def __init__(self, earlier: Any = None) -> None:
        self.earlier = earlier

    def __call__(self, graph: fx.Graph) -> None:
        if self.earlier is not None:
            self.earlier(graph)
        convolutions.rewrite(graph)
        fusions.rewrite(graph)
        convolutions.cast_weights_together(graph)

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
