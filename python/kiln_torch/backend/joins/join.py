"""What the finders share."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from torch import Tensor, fx

from .. import moments


class Norm(NamedTuple):
    """The arguments of functional.batch_norm after its input: nodes, and later tensors."""

    running_mean: Any
    running_var: Any
    scale: Any
    bias: Any
    training: bool
    momentum: float
    epsilon: float

    def update(self, mean: Tensor, variance: Tensor, values: Any) -> None:
        running = [] if self.running_mean is None else self[:2]
        new = moments.updated(running, self.momentum, mean, variance, values)
        for tensor, value in zip(running, new, strict=True):
            tensor.copy_(value)


@dataclass(frozen=True)
class Join:
    """One call for a convolution, its batchnorm, and whatever follows up to `last`."""

    last: fx.Node
    function: Callable[..., Tensor]
    arguments: tuple[Any, ...]
