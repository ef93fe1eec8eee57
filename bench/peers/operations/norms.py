"""Group, layer and RMS norm. PyTorch binds none of cuDNN's.

Each peer gets what costs it least. Eager kernels take parameters in the data's type, and in the
backward pass the activation's input, which a forward pass would have saved. torch.compile takes
Kiln's own operands, and works the activation's input out again.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from ..errors import ProblemError
from ..flags import Flags, finite_number
from ..functions import Activation, read_activation
from ..geometry import read_image
from ..peer import DTYPES, Operand, Peer, Tensors

_aten = torch.ops.aten
_ALL_GRADIENTS = [True, True, True]


@dataclass(frozen=True)
class _Groups:
    """Statistics are shaped N,G. PyTorch's kernels read only channels-first."""

    shape: tuple[int, ...]
    groups: int
    epsilon: float

    def forward(self, x: Tensor, scale: Tensor, bias: Tensor) -> Tensors:
        y, mean, inv_std = _aten.native_group_norm(
            x.contiguous(), scale, bias, *self._sizes(), self.epsilon
        )
        return y, mean, inv_std

    def backward(
        self, dy: Tensor, x: Tensor, scale: Tensor, mean: Tensor, inv_std: Tensor
    ) -> Tensors:
        dx, dscale, dbias = _aten.native_group_norm_backward(
            dy.contiguous(), x.contiguous(), mean, inv_std, scale, *self._sizes(), _ALL_GRADIENTS
        )
        return dx, dscale, dbias

    def redo(self, x: Tensor, scale: Tensor, mean: Tensor, inv_std: Tensor, bias: Tensor) -> Tensor:
        ones = [1] * (x.dim() - 2)
        grouped = x.unflatten(1, (self.groups, -1))
        statistics = (*mean.shape, 1, *ones)
        normal = (grouped - mean.view(statistics)) * inv_std.view(statistics)
        return normal.flatten(1, 2) * scale.view(-1, *ones) + bias.view(-1, *ones)

    def _sizes(self) -> tuple[int, int, int, int]:
        return self.shape[0], self.shape[1], math.prod(self.shape[2:]), self.groups


@dataclass(frozen=True)
class _Rows:
    """Statistics keep the reduced axes, with length 1."""

    lengths: list[int]
    epsilon: float

    def forward(self, x: Tensor, scale: Tensor, bias: Tensor) -> Tensors:
        y, mean, inv_std = _aten.native_layer_norm(x, self.lengths, scale, bias, self.epsilon)
        return y, mean, inv_std

    def backward(
        self, dy: Tensor, x: Tensor, scale: Tensor, mean: Tensor, inv_std: Tensor
    ) -> Tensors:
        # The second scale stands for the bias, which only gives dbias its shape.
        dx, dscale, dbias = _aten.native_layer_norm_backward(
            dy, x, self.lengths, mean, inv_std, scale, scale, _ALL_GRADIENTS
        )
        return dx, dscale, dbias

    def redo(self, x: Tensor, scale: Tensor, mean: Tensor, inv_std: Tensor, bias: Tensor) -> Tensor:
        return (x - mean) * inv_std * scale + bias


@dataclass(frozen=True)
class _Squares:
    """RMS norm: the same without a mean or a bias."""

    lengths: list[int]
    epsilon: float

    def forward(self, x: Tensor, scale: Tensor) -> Tensors:
        y, inv_std = _aten._fused_rms_norm(x, self.lengths, scale, self.epsilon)
        return y, inv_std

    def backward(self, dy: Tensor, x: Tensor, scale: Tensor, inv_std: Tensor) -> Tensors:
        dx, dscale = _aten._fused_rms_norm_backward(
            dy, x, self.lengths, inv_std, scale, [True, True]
        )
        return dx, dscale

    def redo(self, x: Tensor, scale: Tensor, inv_std: Tensor) -> Tensor:
        return x * inv_std * scale


@dataclass(frozen=True)
class _Layer:
    norm: _Groups | _Rows | _Squares
    data: Operand
    parameter: Operand
    statistic: Operand
    activation: Activation | None

    @property
    def pairs(self) -> int:
        """The count of parameters, and of statistics."""
        return 1 if isinstance(self.norm, _Squares) else 2

    def widen(self, tensors: Tensors) -> list[Tensor]:
        return [tensor.to(self.statistic.dtype) for tensor in tensors]

    def finish(self, tensor: Tensor) -> Tensor:
        return tensor.to(self.data.dtype).contiguous(memory_format=self.data.layout)


def _read_layer(flags: Flags, *, has_groups: bool) -> _Layer:
    image = read_image(flags, range(2 if has_groups else 1, 6))
    epsilon = finite_number("--epsilon", flags.text("--epsilon", "1e-5"))
    data = Operand.of(image)
    wide = torch.promote_types(data.dtype, torch.float32)
    default = "f64" if wide == torch.float64 else "f32"
    parameter_type = DTYPES[flags.choice("--param-dtype", DTYPES, default)]
    norm: _Groups | _Rows | _Squares
    statistics: tuple[int, ...]
    if has_groups:
        (groups,) = flags.integers("--groups", (1,), count=1)
        if data.shape[1] % groups:
            raise ProblemError(f"--groups {groups} must divide {data.shape[1]} channels")
        norm = _Groups(data.shape, groups, epsilon)
        parameters, statistics = data.shape[1:2], (data.shape[0], groups)
    else:
        axes = sorted(flags.integers("--reduce-dims", (image.rank - 1,), least=0))
        if image.channels_last or axes != list(range(axes[0], image.rank)):
            raise ProblemError("PyTorch's layer norm reduces the last axes of a row-major tensor")
        data = replace(data, shape=image.written_shape)
        parameters, statistics = data.shape[axes[0] :], (*data.shape[: axes[0]], *[1] * len(axes))
        norm = (_Squares if flags.switch("--rms") else _Rows)(list(parameters), epsilon)
    return _Layer(
        norm,
        data,
        Operand(parameters, parameter_type),
        Operand(statistics, wide),
        read_activation(flags),
    )


def _forward(layer: _Layer) -> dict[str, Peer]:
    """x, scale, bias -> y, mean, inv_std."""

    def eager(*tensors: Tensor) -> Tensors:
        y, *statistics = layer.norm.forward(*tensors)
        return layer.finish(layer.activation.forward(y) if layer.activation else y), *statistics

    def fusible(*tensors: Tensor) -> Tensors:
        return eager(*layer.widen(tensors))

    narrow = replace(layer.parameter, dtype=layer.data.dtype)
    return {
        "eager": Peer((layer.data, *[narrow] * layer.pairs), eager),
        "compile": Peer((layer.data, *[layer.parameter] * layer.pairs), fusible),
    }


def _backward(layer: _Layer) -> dict[str, Peer]:
    """dy, x, scale, mean, inv_std, and one more for an activation -> dx, dscale, dbias."""
    norm, data, activation = layer.norm, layer.data, layer.activation
    count = 2 + layer.pairs

    def eager(dy: Tensor, *saved: Tensor) -> Tensors:
        if activation:
            dy = activation.backward(dy, saved[count])
        dx, *gradients = norm.backward(dy, *saved[:count])
        return layer.finish(dx), *gradients

    def fusible(*tensors: Tensor) -> Tensors:
        dy, *saved = layer.widen(tensors)
        return eager(dy, *saved[:count], *([norm.redo(*saved)] if activation else []))

    narrow = replace(layer.parameter, dtype=data.dtype)
    # Eager group norm keeps its statistics in the data's type.
    statistic = replace(layer.statistic, dtype=data.dtype) if isinstance(norm, _Groups) else None
    for_eager = (data, data, narrow, *[statistic or layer.statistic] * layer.pairs)
    for_compiler = (data, data, layer.parameter, *[layer.statistic] * layer.pairs)
    if activation:
        for_eager += (data,)
        for_compiler += (layer.parameter,) * (layer.pairs - 1)
    return {"eager": Peer(for_eager, eager), "compile": Peer(for_compiler, fusible)}


def _spelled_out(layer: _Layer, norm: _Groups, activation: Activation) -> Callable[..., Tensors]:
    """Given PyTorch's own formula, the compiler stores the activation's gradient in f32 between its
    two passes. Given this one, it works it out in each."""
    samples, channels, *space = norm.shape
    axes = list(range(2, len(norm.shape)))
    width = channels // norm.groups

    def spread(of_groups: Tensor) -> Tensor:
        return of_groups.repeat_interleave(width, 1)

    def group_means(sums: Tensor) -> Tensor:
        return spread(sums.view(samples, -1, width).sum(2)) / (width * math.prod(space))

    def broadcast(of_channels: Tensor) -> Tensor:
        return of_channels.view(samples, channels, *[1] * len(space))

    def backward(*tensors: Tensor) -> Tensors:
        def gradient() -> Tensor:
            dy, *saved = layer.widen(tensors)
            return activation.backward(dy, norm.redo(*saved))

        x, scale, mean, inv_std = layer.widen(tensors[1:5])
        mean, inv_std, dz = spread(mean), spread(inv_std), gradient()
        dbias = dz.sum(axes)
        dscale = ((dz * x).sum(axes) - mean * dbias) * inv_std
        slope = -group_means(dscale * scale) * inv_std * inv_std
        offset = -group_means(dbias * scale) * inv_std - slope * mean
        dx = gradient() * broadcast(inv_std * scale) + x * broadcast(slope) + broadcast(offset)
        return layer.finish(dx), dscale.sum(0), dbias.sum(0)

    return backward


def group_forward(flags: Flags) -> dict[str, Peer]:
    return _forward(_read_layer(flags, has_groups=True))


def group_backward(flags: Flags) -> dict[str, Peer]:
    layer = _read_layer(flags, has_groups=True)
    peers = _backward(layer)
    if layer.activation and isinstance(layer.norm, _Groups):
        call = _spelled_out(layer, layer.norm, layer.activation)
        peers["compile, spelled out"] = replace(peers["compile"], call=call)
    return peers


def layer_forward(flags: Flags) -> dict[str, Peer]:
    return _forward(_read_layer(flags, has_groups=False))


def layer_backward(flags: Flags) -> dict[str, Peer]:
    return _backward(_read_layer(flags, has_groups=False))
