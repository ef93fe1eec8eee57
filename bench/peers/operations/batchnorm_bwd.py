"""Batchnorm backward: x, dy, scale, mean, inv_std -> dx, dscale, dbias."""

import torch
from torch import Tensor

from ..errors import ProblemError
from ..flags import Flags, finite_number
from ..geometry import read_image
from ..peer import Operand, Peer, Tensors


def peers(flags: Flags) -> dict[str, Peer]:
    image = read_image(flags, range(2, 6))
    saved = flags.choice("--stats", ("saved", "recompute"), "saved") == "saved"
    epsilon = finite_number("--epsilon", flags.text("--epsilon", "1e-5"))
    if epsilon < 0:
        raise ProblemError(f"--epsilon {epsilon}: must not be negative")
    axes = (0, *range(2, image.rank))
    if tuple(sorted(flags.integers("--reduce-dims", axes, least=0))) != axes:
        raise ProblemError("--reduce-dims: PyTorch's batchnorm reduces every axis but 1")

    data = Operand.of(image)
    parameter = Operand((image.shape[1],), torch.promote_types(data.dtype, torch.float32))
    if not saved:
        return _recomputing(data, parameter, epsilon)

    def backward(x: Tensor, dy: Tensor, scale: Tensor, mean: Tensor, inv_std: Tensor) -> Tensors:
        return _native_backward(x, dy, scale, mean, inv_std, epsilon, data.layout)

    native = Peer((data, data, parameter, parameter, parameter), backward)
    if data.dtype == torch.bfloat16:  # PyTorch does not offer cuDNN's batchnorm in this type.
        return {"eager": native, "compile": native}
    return {"cudnn": _cudnn(data, parameter, epsilon), "eager": native, "compile": native}


def _native_backward(
    x: Tensor,
    dy: Tensor,
    scale: Tensor,
    mean: Tensor,
    inv_std: Tensor,
    epsilon: float,
    layout: torch.memory_format,
) -> Tensors:
    dx, dscale, dbias = torch.ops.aten.native_batch_norm_backward(
        dy, x, scale, None, None, mean, inv_std, True, epsilon, [True, True, True]
    )
    return dx.contiguous(memory_format=layout), dscale, dbias


def _recomputing(data: Operand, parameter: Operand, epsilon: float) -> dict[str, Peer]:
    """cuDNN is absent: PyTorch's binding demands the saved statistics."""
    axes = [0, *range(2, len(data.shape))]

    def eager(x: Tensor, dy: Tensor, scale: Tensor) -> Tensors:
        mean, inv_std = torch.batch_norm_stats(x, epsilon)
        return _native_backward(x, dy, scale, mean, inv_std, epsilon, data.layout)

    def fusible(x: Tensor, dy: Tensor, scale: Tensor) -> Tensors:
        variance, mean = torch.var_mean(x.to(scale.dtype), axes, correction=0)
        inv_std = torch.rsqrt(variance + epsilon)
        return _native_backward(x, dy, scale, mean, inv_std, epsilon, data.layout)

    inputs = (data, data, parameter)
    return {"eager": Peer(inputs, eager), "compile": Peer(inputs, fusible)}


def _cudnn(data: Operand, parameter: Operand, epsilon: float) -> Peer:
    def forward(x: Tensor, dy: Tensor, scale: Tensor, bias: Tensor) -> Tensors:
        # The persistent channels-last kernels need the reserve space of a real forward pass.
        _, mean, inv_std, reserve = torch.ops.aten.cudnn_batch_norm(
            x, scale, bias, None, None, True, 0.0, epsilon
        )
        return x, dy, scale, mean, inv_std, reserve

    def backward(
        x: Tensor, dy: Tensor, scale: Tensor, mean: Tensor, inv_std: Tensor, reserve: Tensor
    ) -> Tensors:
        dx, dscale, dbias = torch.ops.aten.cudnn_batch_norm_backward(
            x, dy, scale, None, None, mean, inv_std, epsilon, reserve
        )
        return dx.contiguous(memory_format=data.layout), dscale, dbias

    return Peer((data, data, parameter, parameter), backward, prepare=forward)
