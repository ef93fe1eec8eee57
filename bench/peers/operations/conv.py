"""Convolution in its three directions, with any functions before and after it.

Eager PyTorch and torch.compile both end in the same call to cuDNN, so that is a plain line's only
peer. With functions they differ in the passes around that call, and cuDNN is a peer of its own only
where PyTorch binds a fused call.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from ..errors import ProblemError
from ..flags import Flags
from ..functions import FUSIONS, Fusion
from ..geometry import Window, read_image, read_window
from ..peer import Operand, Peer, Tensors


@dataclass(frozen=True)
class _Layer:
    x: Operand
    w: Operand
    y: Operand
    window: Window
    groups: int
    allows_tf32: bool

    def forward(self, x: Tensor, w: Tensor) -> Tensor:
        return torch.convolution(x, w, None, *self._settings())

    def gradient(self, index: int, dy: Tensor, x: Tensor, w: Tensor) -> Tensor:
        """That of x or w, by `index`. The operand itself only gives its shape and layout."""
        wanted = [index == 0, index == 1, False]
        return torch.ops.aten.convolution_backward(dy, x, w, None, *self._settings(), wanted)[index]

    def _settings(self) -> tuple[list[int], list[int], list[int], bool, list[int], int]:
        stride, pad, dilation = self.window.stride, self.window.pad, self.window.dilation
        return [*stride], [*pad], [*dilation], False, [0] * len(pad), self.groups


@dataclass(frozen=True)
class _Direction:
    """The first input is the one that --before means by default."""

    inputs: dict[str, Operand]
    result: Operand
    call: Callable[..., Tensor]


@dataclass(frozen=True)
class _Slot:
    """A function and its further operands, of which those for each channel can broadcast."""

    name: str
    function: Fusion
    operands: tuple[Operand, ...]
    per_channel: tuple[bool, ...]

    def inputs(self, *, compiled: bool) -> tuple[Operand, ...]:
        """Eager PyTorch would promote a whole tensor to an f32 parameter's type."""
        pairs = zip(self.operands, self.per_channel, strict=True)
        return tuple(
            replace(operand, dtype=torch.float32) if compiled and is_parameter else operand
            for operand, is_parameter in pairs
        )


def _read_layer(flags: Flags) -> _Layer:
    image = read_image(flags, range(3, 6))
    window = read_window(flags, image)
    (filters,) = flags.integers("--filters", count=1)
    (groups,) = flags.integers("--groups", (1,), count=1)
    batch, channels = image.shape[:2]
    if channels % groups or filters % groups:
        raise ProblemError(
            f"--groups {groups} must divide {channels} channels and {filters} filters"
        )
    x = Operand.of(image)
    w = replace(x, shape=(filters, channels // groups, *window.size))
    y = replace(x, shape=(batch, filters, *window.output_lengths(image.shape[2:])))
    allows_tf32 = flags.choice("--math", ("exact", "tf32"), "exact") == "tf32"
    return _Layer(x, w, y, window, groups, allows_tf32)


def _slot(flag: str, name: str, tensor: Operand, per_channel: list[str]) -> _Slot:
    if name not in FUSIONS:
        raise ProblemError(f"{flag} {name}: the peers can run only {', '.join(FUSIONS)}")
    function = FUSIONS[name]
    parameter = Operand((tensor.shape[1], *[1] * (len(tensor.shape) - 2)), tensor.dtype)
    are_parameters = tuple(operand in per_channel for operand in function.operands)
    operands = tuple(parameter if is_parameter else tensor for is_parameter in are_parameters)
    return _Slot(name, function, operands, are_parameters)


def _read_slots(flags: Flags, direction: _Direction) -> dict[str, _Slot]:
    """By the name of the input that each is before, and then "result"."""
    per_channel = [name for text in flags.repeated("--per-channel") for name in text.split(",")]
    slots = {}
    for text in flags.repeated("--before"):
        operand, _, name = text.rpartition("=")
        operand = operand or next(iter(direction.inputs))
        if operand not in direction.inputs or not direction.inputs[operand].is_read:
            raise ProblemError(f"--before {text}: there is no input {operand}")
        slots[operand] = _slot("--before", name, direction.inputs[operand], per_channel)
    if (after := flags.optional("--after")) is not None:
        slots["result"] = _slot("--after", after, direction.result, per_channel)
    for name in per_channel:
        if all(name not in slot.function.operands for slot in slots.values()):
            raise ProblemError(f"--per-channel {name}: no function has such an input")
    return slots


def _in_passes(
    direction: _Direction, slots: dict[str, _Slot], *, statistics: bool, compiled: bool
) -> Peer:
    """Takes the direction's inputs, and then each slot's."""
    names = list(direction.inputs)
    inputs = tuple(direction.inputs.values())
    places = {}
    for name, slot in slots.items():
        places[name] = slice(len(inputs), len(inputs) + len(slot.operands))
        inputs += slot.inputs(compiled=compiled)

    def through(name: str, tensor: Tensor, tensors: Tensors) -> Tensor:
        if name not in slots:
            return tensor
        return slots[name].function.apply(tensor, *tensors[places[name]]).to(tensor.dtype)

    def call(*tensors: Tensor) -> Tensors:
        sums = direction.call(*[through(name, tensors[i], tensors) for i, name in enumerate(names)])
        result = through("result", sums, tensors).contiguous(memory_format=direction.result.layout)
        if not statistics:
            return (result,)
        if not compiled:  # Batchnorm's own kernel reads the 16-bit result in one pass.
            return result, *torch.batch_norm_update_stats(result, None, None, 0.0)
        axes = [0, *range(2, result.dim())]
        variance, mean = torch.var_mean(result.float(), axes, correction=0)
        return result, mean, variance

    return Peer(inputs, call)


def _cudnn_fused(layer: _Layer, after: _Slot) -> Peer | None:
    window = layer.window
    settings = (window.stride, window.pad, window.dilation, layer.groups)
    bias = Operand(layer.y.shape[1:2], layer.y.dtype)

    def bias_relu(x: Tensor, w: Tensor, bias: Tensor) -> Tensors:
        y = torch.cudnn_convolution_relu(x, w, bias, *settings)
        return (y.contiguous(memory_format=layer.y.layout),)

    def bias_add_relu(x: Tensor, w: Tensor, bias: Tensor, residual: Tensor) -> Tensors:
        y = torch.cudnn_convolution_add_relu(x, w, residual, 1.0, bias, *settings)
        return (y.contiguous(memory_format=layer.y.layout),)

    if (after.name, after.per_channel) == ("bias_relu", (True,)):
        return Peer((layer.x, layer.w, bias), bias_relu)
    if (after.name, after.per_channel) == ("bias_add_relu", (True, False)):
        return Peer((layer.x, layer.w, bias, layer.y), bias_add_relu)
    return None


def _peers(flags: Flags, layer: _Layer, direction: _Direction) -> dict[str, Peer]:
    slots = _read_slots(flags, direction)
    statistics = flags.switch("--statistics")
    eager = _in_passes(direction, slots, statistics=statistics, compiled=False)
    peers = {"cudnn": eager}
    if slots or statistics:
        fusible = _in_passes(direction, slots, statistics=statistics, compiled=True)
        peers = {"eager": eager, "compile": fusible}
    if direction.result is layer.y and list(slots) == ["result"] and not statistics:
        fused = _cudnn_fused(layer, slots["result"])
        peers |= {"cudnn": fused} if fused else {}
    return {
        name: replace(peer, convolves=True, allows_tf32=layer.allows_tf32)
        for name, peer in peers.items()
    }


def forward(flags: Flags) -> dict[str, Peer]:
    """x, w -> y."""
    layer = _read_layer(flags)
    return _peers(flags, layer, _Direction({"x": layer.x, "w": layer.w}, layer.y, layer.forward))


def backward_data(flags: Flags) -> dict[str, Peer]:
    """dy, w -> dx."""
    layer = _read_layer(flags)
    inputs = {"dy": layer.y, "w": layer.w, "x": replace(layer.x, is_read=False)}
    direction = _Direction(inputs, layer.x, lambda dy, w, x: layer.gradient(0, dy, x, w))
    return _peers(flags, layer, direction)


def backward_weight(flags: Flags) -> dict[str, Peer]:
    """x, dy -> dw."""
    layer = _read_layer(flags)
    inputs = {"x": layer.x, "dy": layer.y, "w": replace(layer.w, is_read=False)}
    direction = _Direction(inputs, layer.w, lambda x, dy, w: layer.gradient(1, dy, x, w))
    return _peers(flags, layer, direction)
