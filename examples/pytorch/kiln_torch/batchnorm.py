"""Batchnorm, with or without the ReLU after it, on one device or across a process group."""

from typing import Any

import torch
from torch import Tensor, distributed, nn
from torch.autograd.function import once_differentiable

from . import abi
from .library import Operands, Operation

LAYERS = (nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d)

_FORWARD = Operation("batchnorm_fwd", abi.BatchnormFwdDesc, abi.BatchnormFwdBuffers)
_BACKWARD = Operation("batchnorm_bwd", abi.BatchnormBwdDesc, abi.BatchnormBwdBuffers)
_INFER = Operation("batchnorm_infer", abi.BatchnormInferDesc, abi.BatchnormInferBuffers)


class BatchNorm(nn.Module):
    """Stands in for `layer`, whose parameters and buffers it shares under the same names.

    With a `group`, training takes its statistics from all its processes' batches. Each process
    gets its own share of the parameters' gradients, for DistributedDataParallel to combine.
    """

    def __init__(
        self, layer: Any, *, relu: bool = False, group: distributed.ProcessGroup | None = None
    ) -> None:
        super().__init__()
        if not layer.affine or layer.momentum is None:
            raise ValueError(f"{layer}: Kiln's batchnorm needs affine=True and a momentum")
        if layer.running_mean is not None and not layer.track_running_stats:
            raise ValueError(f"{layer}: to freeze the running statistics, set the momentum to 0")
        self.weight, self.bias = layer.weight, layer.bias
        self.running_mean: Tensor | None
        self.running_var: Tensor | None
        self.num_batches_tracked: Tensor | None
        for name in ("running_mean", "running_var", "num_batches_tracked"):
            self.register_buffer(name, getattr(layer, name))
        self.eps, self.momentum = layer.eps, layer.momentum
        self.relu, self.group = relu, group
        self.train(layer.training)

    @property
    def activation(self) -> int:
        return abi.BATCHNORM_RELU if self.relu else abi.BATCHNORM_IDENTITY

    def forward(self, x: Tensor) -> Tensor:
        if self.num_batches_tracked is not None:
            if not self.training:
                return _Inference.apply(x, self.weight, self.bias, self)
            self.num_batches_tracked.add_(1)
        return _Training.apply(x, self.weight, self.bias, self)


class _Training(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, scale: Tensor, bias: Tensor, layer: BatchNorm) -> Tensor:
        y = torch.empty_like(x)
        mean = torch.empty_like(scale, dtype=torch.promote_types(x.dtype, torch.float32))
        inv_std = torch.empty_like(mean)
        operands = {"x": x, "y": y, "scale": scale, "bias": bias, "mean": mean, "inv_std": inv_std}
        running = {"running_mean": layer.running_mean, "running_var": layer.running_var}
        settings = {
            "activation": layer.activation,
            "epsilon": layer.eps,
            "momentum": layer.momentum,
        }
        ctx.layer, ctx.group = layer, layer.group if layer.training else None
        if ctx.group is None:
            _FORWARD.run(operands | running, **settings)
        else:
            sums = x.new_empty(len(scale) * abi.BATCHNORM_FWD_SUMS, dtype=torch.float64)
            _run_halves(_FORWARD, operands | running, {}, sums, ctx.group, **settings)
        # y is not saved: the backward pass works out from x where the ReLU let it through.
        ctx.save_for_backward(x, scale, bias if layer.relu else None, mean, inv_std)
        return y

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
        x, scale, bias, mean, inv_std = ctx.saved_tensors
        dx, dscale, dbias = (torch.empty_like(like) for like in (x, scale, scale))
        operands = {"x": x, "scale": scale, "bias": bias, "mean": mean, "inv_std": inv_std}
        operands |= {"dy": dy, "dx": dx, "dscale": dscale, "dbias": dbias}
        activation = ctx.layer.activation
        if ctx.group is None:
            _BACKWARD.run(operands, activation=activation)
        else:
            sums = x.new_empty(len(scale) * abi.BATCHNORM_BWD_SUMS, dtype=torch.float64)
            # The second half would overwrite this process's share with the whole batch's.
            unused = {"dscale": torch.empty_like(scale), "dbias": torch.empty_like(scale)}
            _run_halves(_BACKWARD, operands, unused, sums, ctx.group, activation=activation)
        return dx, dscale, dbias, None


def _run_halves(
    operation: Operation,
    operands: Operands,
    second_operands: Operands,
    sums: Tensor,
    group: distributed.ProcessGroup,
    **settings: Any,
) -> None:
    operands = {**operands, "sums": sums}
    settings["batch"] = abi.BATCHNORM_ACROSS_DEVICES
    operation.run(operands, abi.BATCHNORM_FIRST_HALF, **settings)
    distributed.all_reduce(sums, group=group)
    operation.run({**operands, **second_operands}, abi.BATCHNORM_SECOND_HALF, **settings)


class _Inference(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, scale: Tensor, bias: Tensor, layer: BatchNorm) -> Tensor:
        y = torch.empty_like(x)
        operands = {"x": x, "y": y, "scale": scale, "bias": bias}
        running = {"running_mean": layer.running_mean, "running_var": layer.running_var}
        _INFER.run(operands | running, activation=layer.activation, epsilon=layer.eps)
        ctx.epsilon = layer.eps
        ctx.save_for_backward(x, scale, *running.values(), y if layer.relu else None)
        return y

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
        """For fine-tuning with frozen statistics. Kiln has no such operation; this is PyTorch's."""
        x, scale, mean, variance, y = ctx.saved_tensors
        dy = (dy if y is None else dy.masked_fill(y <= 0, 0)).movedim(1, -1).to(scale.dtype)
        inv_std = torch.rsqrt(variance + ctx.epsilon)
        dscale = (dy * (x.movedim(1, -1) - mean)).sum_to_size(scale.shape) * inv_std
        return (dy * (scale * inv_std)).movedim(-1, 1), dscale, dy.sum_to_size(scale.shape), None
