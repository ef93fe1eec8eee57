"""Makes a network use Kiln."""

from collections.abc import Callable
from typing import Any, TypeVar

from torch import distributed, nn
from torch.overrides import TorchFunctionMode

from . import native, operators

Network = TypeVar("Network", bound=nn.Module)


def convert(network: Network, group: "distributed.ProcessGroup | None" = None) -> Network:
    """Offers Kiln the network's convolutions, norms and pooling from now on, and returns it.

    Nothing is traced, copied or replaced, and PyTorch runs whatever Kiln does not take. With a
    `group`, batchnorm layers train on the statistics of all its processes' batches.
    """
    if not isinstance(network, nn.Module):
        raise TypeError(f"convert needs a torch.nn.Module, not a {type(network).__name__}")
    for module in network.modules():
        native.mark(module)
        if group is not None and _is_local_batchnorm(module):
            module.forward = _ForwardAcross(module, group.group_name)
    return network


def _is_local_batchnorm(module: nn.Module) -> bool:
    is_batchnorm = isinstance(module, nn.modules.batchnorm._BatchNorm)
    return is_batchnorm and not isinstance(module, nn.SyncBatchNorm)


class _ForwardAcross:
    """A layer's own forward, whatever else a subclass does in it, with batchnorm across a group.

    The group goes by its name, which can be copied and pickled.
    """

    def __init__(self, layer: nn.Module, group: str) -> None:
        self.layer, self.group = layer, group

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        with _Across(self.group if self.layer.training else None):
            return type(self.layer).forward(self.layer, *arguments, **keywords)


class _Across(TorchFunctionMode):
    def __init__(self, group: str | None) -> None:
        super().__init__()
        self.group = group

    def __torch_function__(
        self, function: Callable[..., Any], types: Any, arguments: Any = (), keywords: Any = None
    ) -> Any:
        if function is nn.functional.batch_norm and self.group is not None:
            return operators.batch_norm(*arguments, **(keywords or {}), group=self.group)
        return function(*arguments, **(keywords or {}))
