"""Records the layers that a forward pass calls.

Each reader has the arguments of the PyTorch function that it stands for, and returns None for a
call that Kiln has no operation for.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from .layers import Layer, spell

Lengths = int | Sequence[int]


def _for_each_axis(x: Tensor, lengths: Lengths) -> list[int]:
    values = [lengths] if isinstance(lengths, int) else list(lengths)
    return values * (x.dim() - 2) if len(values) == 1 else values


def _window(x: Tensor, size: Lengths, stride: Lengths, pad: Lengths, dilation: Lengths) -> str:
    flags = f"--window {spell(_for_each_axis(x, size))}"
    for name, lengths, default in ("stride", stride, 1), ("pad", pad, 0), ("dilation", dilation, 1):
        values = _for_each_axis(x, lengths)
        if set(values) != {default}:
            flags += f" --{name} {spell(values)}"
    return flags


def _both_ways(operation: str, shape: Sequence[int], flags: str = "") -> Layer:
    return Layer((f"{operation}-fwd", f"{operation}-bwd"), tuple(shape), flags)


def _convolution(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Lengths = 1,
    padding: Lengths | str = 0,
    dilation: Lengths = 1,
    groups: int = 1,
) -> Layer:
    if isinstance(padding, str):
        axes = zip(weight.shape[2:], _for_each_axis(input, dilation), strict=True)
        padding = [(size - 1) * step // 2 for size, step in axes] if padding == "same" else 0
    window = _window(input, weight.shape[2:], stride, padding, dilation)
    flags = f"--filters {weight.shape[0]} {window}" + (f" --groups {groups}" if groups > 1 else "")
    data_gradient = ("conv-bwd-data",) if input.requires_grad else ()
    return Layer(("conv-fwd", *data_gradient, "conv-bwd-weight"), tuple(input.shape), flags)


def _batch_norm(input: Tensor, *_: object, **__: object) -> Layer:
    return _both_ways("batchnorm", input.shape)


def _group_norm(input: Tensor, num_groups: int, *_: object, **__: object) -> Layer:
    return _both_ways("groupnorm", input.shape, f"--groups {num_groups}")


def _layer_norm(input: Tensor, normalized_shape: Sequence[int], *_: object, **__: object) -> Layer:
    columns = math.prod(normalized_shape)
    return _both_ways("layernorm", (input.numel() // columns, columns))


def _max_pool(
    input: Tensor,
    kernel_size: Lengths,
    stride: Lengths | None = None,
    padding: Lengths = 0,
    dilation: Lengths = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Layer:
    window = _window(input, kernel_size, stride or kernel_size, padding, dilation)
    flags = f"--mode max {window}{' --ceil' * ceil_mode} --indices plane"
    return _both_ways("pool", input.shape, flags)


def _average_pool(
    input: Tensor,
    kernel_size: Lengths,
    stride: Lengths | None = None,
    padding: Lengths = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Layer:
    window = _window(input, kernel_size, stride or kernel_size, padding, 1)
    flags = f"--mode avg {window}{' --ceil' * ceil_mode}"
    return _both_ways("pool", input.shape, flags + " --exclude-pad" * (not count_include_pad))


def _adaptive_average_pool(input: Tensor, output_size: Lengths) -> Layer | None:
    axes = list(zip(input.shape[2:], _for_each_axis(input, output_size), strict=True))
    window = [length // outputs for length, outputs in axes]
    if any(length % outputs for length, outputs in axes) or set(window) == {1}:
        return None
    return _average_pool(input, window)


_READERS: dict[Callable[..., Any], Callable[..., Layer | None]] = {
    functional.batch_norm: _batch_norm,
    functional.group_norm: _group_norm,
    functional.layer_norm: _layer_norm,
    **{
        getattr(functional, f"{name}{axes}d"): reader
        for name, reader in (
            ("conv", _convolution),
            ("max_pool", _max_pool),
            ("avg_pool", _average_pool),
            ("adaptive_avg_pool", _adaptive_average_pool),
        )
        for axes in (1, 2, 3)
    },
}


class _Recorder(TorchFunctionMode):  # type: ignore[misc, unused-ignore]
    def __init__(self) -> None:
        super().__init__()
        self.layers: set[Layer] = set()

    def __torch_function__(
        self,
        function: Callable[..., Any],
        types: object,
        args: Sequence[Any] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        kwargs = kwargs or {}
        if function in _READERS and (layer := _READERS[function](*args, **kwargs)):
            self.layers.add(layer)
        return function(*args, **kwargs)


def trace(network: torch.nn.Module, sample: Sequence[int]) -> set[Layer]:
    """Runs one sample on the meta device, where nothing is computed."""
    recorder = _Recorder()
    with recorder:
        network.to("meta").eval()(torch.empty(1, *sample, device="meta"))
    return recorder.layers
