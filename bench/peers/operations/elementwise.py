"""Elementwise functions, under their names in the catalog: a, b, ... -> out."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from ..errors import ProblemError
from ..flags import Flags, finite_number
from ..geometry import read_channels_last, read_image
from ..peer import Operand, Peer, Tensors

# The time does not depend on a scalar's value, unless it is one that the compiler can fold away.
_DEFAULT_SCALAR = 1.5


@dataclass(frozen=True)
class _Function:
    """Both forms take the inputs and then the scalars.

    `expression` is what torch.compile fuses. `into` is for eager PyTorch: it takes the output
    first, so that its last kernel also makes any change of layout.
    """

    input_count: int
    scalars: tuple[str, ...]
    expression: Callable[..., Tensor]
    into: Callable[..., Tensor]


_FUNCTIONS = {
    "add": _Function(2, (), torch.add, lambda out, a, b: torch.add(a, b, out=out)),
    "multiply": _Function(2, (), torch.mul, lambda out, a, b: torch.mul(a, b, out=out)),
    "scale": _Function(
        1,
        ("alpha",),
        lambda a, alpha: alpha * a,
        lambda out, a, alpha: torch.mul(a, alpha, out=out),
    ),
    "scaled_squares": _Function(
        2,
        ("alpha", "beta"),
        lambda a, b, alpha, beta: alpha * a * a + beta * b * b,
        lambda out, a, b, alpha, beta: torch.addcmul(alpha * a * a, b, b, value=beta, out=out),
    ),
}


def peers(flags: Flags) -> dict[str, Peer]:
    image = read_image(flags, range(1, 7))
    function = _FUNCTIONS[flags.choice("--fn", _FUNCTIONS)]
    scalars = _read_scalars(flags, function.scalars)
    channels_last = read_channels_last(flags, "--out-layout", image.rank, image.channels_last)
    output = Operand.of(replace(image, channels_last=channels_last))

    def eager(*tensors: Tensor) -> Tensors:
        return (function.into(output.empty(tensors[0].device), *tensors, *scalars),)

    def fusible(*tensors: Tensor) -> Tensors:
        return (function.expression(*tensors, *scalars).contiguous(memory_format=output.layout),)

    inputs = (Operand.of(image),) * function.input_count
    return {"eager": Peer(inputs, eager), "compile": Peer(inputs, fusible)}


def _read_scalars(flags: Flags, names: tuple[str, ...]) -> tuple[float, ...]:
    values = dict.fromkeys(names, _DEFAULT_SCALAR)
    for setting in flags.repeated("--set"):
        name, _, text = setting.partition("=")
        if name not in values:
            raise ProblemError(f"--set {setting}: the function has no scalar '{name}'")
        values[name] = finite_number(f"--set {name}", text)
    return tuple(values.values())
