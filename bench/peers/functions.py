"""The catalog's functions that can be fused, each in the form that costs PyTorch least."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from .flags import Flags

_LEAK = 0.01


@dataclass(frozen=True)
class Activation:
    """`backward` takes the result's gradient and the activation's input."""

    forward: Callable[[Tensor], Tensor]
    backward: Callable[[Tensor, Tensor], Tensor]


_aten = torch.ops.aten
ACTIVATIONS = {
    "relu": Activation(torch.relu, lambda dy, a: _aten.threshold_backward(dy, a, 0)),
    "relu6": Activation(functional.relu6, lambda dy, a: _aten.hardtanh_backward(dy, a, 0, 6)),
    "leaky_relu": Activation(
        partial(functional.leaky_relu, negative_slope=_LEAK),
        lambda dy, a: _aten.leaky_relu_backward(dy, a, _LEAK, False),
    ),
    "silu": Activation(functional.silu, lambda dy, a: _aten.silu_backward(dy, a)),
    "gelu": Activation(functional.gelu, lambda dy, a: _aten.gelu_backward(dy, a)),
    "gelu_tanh": Activation(
        partial(functional.gelu, approximate="tanh"),
        lambda dy, a: _aten.gelu_backward(dy, a, approximate="tanh"),
    ),
    "hardswish": Activation(functional.hardswish, lambda dy, a: _aten.hardswish_backward(dy, a)),
}


def read_activation(flags: Flags) -> Activation | None:
    return ACTIVATIONS.get(flags.choice("--activation", ("identity", *ACTIVATIONS), "identity"))


@dataclass(frozen=True)
class Fusion:
    """`apply` takes a convolution's operand or result, and then the operands named."""

    operands: tuple[str, ...]
    apply: Callable[..., Tensor]


FUSIONS = {
    **{name: Fusion((), activation.forward) for name, activation in ACTIVATIONS.items()},
    "add": Fusion(("b",), torch.add),
    "multiply": Fusion(("b",), torch.mul),
    "add_relu": Fusion(("b",), lambda a, b: (a + b).relu_()),
    "bias": Fusion(("bias",), torch.add),
    "bias_relu": Fusion(("bias",), lambda a, bias: (a + bias).relu_()),
    "bias_silu": Fusion(("bias",), lambda a, bias: functional.silu(a + bias, inplace=True)),
    "bias_add_relu": Fusion(
        ("bias", "residual"), lambda a, bias, residual: (a + bias).add_(residual).relu_()
    ),
    "affine_relu": Fusion(
        ("scale", "shift"), lambda a, scale, shift: torch.addcmul(shift, a, scale).relu_()
    ),
}
