"""Convolution's weight gradient: x, dy -> dw.

Eager PyTorch and torch.compile both end in this same call, so cuDNN is the only peer.
"""

from dataclasses import replace

import torch
from torch import Tensor

from ..errors import ProblemError
from ..flags import Flags
from ..geometry import read_image, read_window
from ..peer import Operand, Peer, Tensors


def peers(flags: Flags) -> dict[str, Peer]:
    image = read_image(flags, range(3, 6))
    window = read_window(flags, image)
    (filters,) = flags.integers("--filters", count=1)
    (groups,) = flags.integers("--groups", (1,), count=1)
    batch, channels = image.shape[:2]
    if channels % groups or filters % groups:
        raise ProblemError(
            f"--groups {groups} must divide {channels} channels and {filters} filters"
        )

    data = Operand.of(image)
    gradient = replace(data, shape=(batch, filters, *window.output_lengths(image.shape[2:])))
    weights = replace(data, shape=(filters, channels // groups, *window.size))

    def backward(x: Tensor, dy: Tensor, weight: Tensor) -> Tensors:
        _, dw, _ = torch.ops.aten.convolution_backward(
            dy,
            x,
            weight,  # Never read: it gives dw its shape and layout.
            bias_sizes=None,
            stride=window.stride,
            padding=window.pad,
            dilation=window.dilation,
            transposed=False,
            output_padding=[0] * len(window.size),
            groups=groups,
            output_mask=[False, True, False],
        )
        return (dw.contiguous(memory_format=data.layout),)

    return {"cudnn": Peer((data, gradient, weights), backward)}
