"""A network's layers, and the problem lines that training them gives."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import product

BATCHES = (1, 7, 64)
DTYPES = ("f16", "bf16")
_LAYOUTS = {2: ("nc",), 3: ("ncw", "nwc"), 4: ("nchw", "nhwc"), 5: ("ncdhw", "ndhwc")}


@dataclass(frozen=True)
class Layer:
    """`shape` is the input's at batch 1; `flags` are those of all the `operations`."""

    operations: tuple[str, ...]
    shape: tuple[int, ...]
    flags: str = ""


def spell(values: Iterable[int]) -> str:
    return ",".join(map(str, values))


def problems(layer: Layer) -> Iterator[str]:
    """Each operation in every type, layout and batch."""
    for operation, dtype, batch in product(layer.operations, DTYPES, BATCHES):
        shape = (batch * layer.shape[0], *layer.shape[1:])
        if operation.startswith("batchnorm") and math.prod(shape) == shape[1]:
            continue  # PyTorch refuses to train on one value a channel.
        for layout in _LAYOUTS[len(shape)]:
            line = f"{operation} --dtype {dtype} --layout {layout} --shape {spell(shape)}"
            yield f"{line} {layer.flags}".rstrip()
