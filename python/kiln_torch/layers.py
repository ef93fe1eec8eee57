"""Layers that stand in for one of torch.nn's, and share its parameters and buffers by name."""

from typing import Any

from torch import Tensor, distributed, nn

from . import native, operators


class BatchNorm(nn.Module):
    """Batchnorm that always runs on Kiln, with the ReLU after it if asked.

    With a `group`, training takes its statistics from all its processes' batches. Each process
    gets its own share of the parameters' gradients, for DistributedDataParallel to combine.
    """

    def __init__(
        self, layer: Any, relu: bool = False, group: "distributed.ProcessGroup | None" = None
    ) -> None:
        super().__init__()
        if layer.momentum is None:
            raise ValueError(f"{layer}: this layer needs a momentum")
        if layer.running_mean is not None and not layer.track_running_stats:
            raise ValueError(f"{layer}: to freeze the running statistics, set the momentum to 0")
        self.weight, self.bias = layer.weight, layer.bias
        for name in ("running_mean", "running_var", "num_batches_tracked"):
            self.register_buffer(name, getattr(layer, name))
        self.eps, self.momentum, self.relu = layer.eps, layer.momentum, relu
        self.group_name = None if group is None else group.group_name
        self.train(layer.training)

    def forward(self, x: Tensor) -> Tensor:
        tracks = self.running_mean is not None
        if self.training and tracks:
            self.num_batches_tracked.add_(1)
        tensors = x, self.running_mean, self.running_var, self.weight, self.bias
        settings = self.training or not tracks, self.momentum, self.eps
        group = self.group_name if self.training else None
        activation = "relu" if self.relu else None
        return operators.batch_norm(*tensors, *settings, activation=activation, group=group)


class Convolution(nn.Module):
    """A converted nn.Conv1d, nn.Conv2d or nn.Conv3d that leaves `layer` itself as it is."""

    def __init__(self, layer: Any) -> None:
        super().__init__()
        self.weight, self.bias = layer.weight, layer.bias
        self._convolve = layer._conv_forward
        native.mark(self)

    def forward(self, x: Tensor) -> Tensor:
        return self._convolve(x, self.weight, self.bias)


class Pool(nn.Module):
    """A converted pooling layer that leaves `layer` itself as it is."""

    def __init__(self, layer: nn.Module) -> None:
        super().__init__()
        self.layer = layer
        native.mark(self)

    def forward(self, x: Tensor) -> Any:
        return self.layer(x)
