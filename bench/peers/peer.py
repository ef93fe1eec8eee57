"""What an operation hands to the timer: the inputs to make, and the call to time on them."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

from .geometry import Image

Tensors = tuple[torch.Tensor, ...]

DTYPES = {"f16": torch.float16, "bf16": torch.bfloat16, "f32": torch.float32, "f64": torch.float64}
_CHANNELS_LAST = {4: torch.channels_last, 5: torch.channels_last_3d}


@dataclass(frozen=True)
class Operand:
    shape: tuple[int, ...]
    dtype: torch.dtype
    layout: torch.memory_format = torch.contiguous_format
    is_read: bool = True  # If not, it only shows PyTorch a shape and a layout.

    @classmethod
    def of(cls, image: Image) -> "Operand":
        if image.channels_last:
            return cls(image.shape, DTYPES[image.dtype], _CHANNELS_LAST[len(image.shape)])
        return cls(image.shape, DTYPES[image.dtype])

    @property
    def size_bytes(self) -> int:
        return int(math.prod(self.shape) * self.dtype.itemsize)

    def empty(self, device: torch.device) -> torch.Tensor:
        return torch.empty(self.shape, dtype=self.dtype, device=device, memory_format=self.layout)


def _unchanged(*tensors: torch.Tensor) -> Tensors:
    return tensors


@dataclass(frozen=True)
class Peer:
    """`call(*prepare(*inputs))` returns the operation's outputs. Only `call` is timed."""

    inputs: tuple[Operand, ...]
    call: Callable[..., Any]
    prepare: Callable[..., Tensors] = _unchanged
    convolves: bool = False
    allows_tf32: bool = False
