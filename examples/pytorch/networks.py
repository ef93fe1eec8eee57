"""The networks that train.py and benchmark.py run, and made-up data that they can learn."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor, nn
from unet import UNet

_CLASSES = 10


@dataclass(frozen=True)
class Batch:
    images: Tensor
    labels: Tensor


def _torchvision(name: str, **options: object) -> nn.Module:
    from torchvision import models  # Imported late: the tests do without it.

    network: nn.Module = models.get_model(name, **options)
    return network


def tame(network: nn.Module) -> nn.Module:
    """Makes an untrained network's gradients worth comparing, and returns it.

    Random layers are turned off. And with every scale at 1, a deep residual network amplifies
    rounding until its bf16 gradients bear no relation to the true ones. The usual cure, a last
    scale of 0 in each block, would leave most gradients 0. A small scale keeps them all.
    """
    for module in network.modules():
        if isinstance(module, nn.Dropout) or type(module).__name__ == "StochasticDepth":
            module.p = 0.0
        if type(module).__name__ == "Bottleneck" or getattr(module, "use_res_connect", False):
            *_, last = (part for part in module.modules() if isinstance(part, nn.BatchNorm2d))
            nn.init.constant_(getattr(module, "bn3", last).weight, 0.1)
    return network


class Video(nn.Module):
    """A small 3-D network with a stem, a residual block and each kind of pooling."""

    def __init__(self, width: int = 32) -> None:
        super().__init__()
        self.stem = nn.Sequential(
            *_layer(3, width, stride=(1, 2, 2)), nn.ReLU(), nn.MaxPool3d(3, stride=2, padding=1)
        )
        self.block = nn.Sequential(
            *_layer(width, width), nn.ReLU(), *_layer(width, width, groups=4)
        )
        self.relu = nn.ReLU()
        self.head = nn.Sequential(
            nn.AvgPool3d(2),
            *_layer(width, 2 * width),
            nn.ReLU(),
            nn.AdaptiveAvgPool3d(1),
            nn.Flatten(),
            nn.Linear(2 * width, _CLASSES),
        )
        # The CPU's autocast widens 3-D pooling to f32. This keeps it in bf16, as on a GPU.
        for pool in (self.stem[3], self.head[0], self.head[4]):
            pool.register_forward_hook(lambda _, inputs, y: y.to(inputs[0].dtype))

    def forward(self, x: Tensor) -> Tensor:
        x = self.stem(x)
        return self.head(self.relu(self.block(x) + x))


def _layer(
    channels: int, filters: int, stride: tuple[int, int, int] = (1, 1, 1), groups: int = 1
) -> tuple[nn.Module, nn.Module]:
    convolution = nn.Conv3d(channels, filters, 3, stride, padding=1, groups=groups, bias=False)
    return convolution, nn.BatchNorm3d(filters)


# Each network's maker, and the shape of its input.
NETWORKS: dict[str, tuple[Callable[[], nn.Module], tuple[int, ...]]] = {
    **{
        name: (partial(_torchvision, name), (128, 3, 224, 224))
        for name in ("resnet50", "efficientnet_b0", "mobilenet_v3_large", "convnext_tiny")
    },
    "deeplabv3_resnet50": (
        partial(_torchvision, "deeplabv3_resnet50", weights_backbone=None),
        (8, 3, 512, 512),
    ),
    "unet": (UNet, (32, 3, 64, 64)),
    "video": (Video, (16, 3, 16, 64, 64)),
}


def channels_last(rank: int) -> torch.memory_format:
    return torch.channels_last if rank == 4 else torch.channels_last_3d


def make_batches(shape: tuple[int, ...], count: int, device: str) -> list[Batch]:
    """Each class is a coarse pattern of colours, and each image its class's pattern plus noise."""
    coarse = torch.randn(_CLASSES, shape[1], *[2] * len(shape[2:]), device=device)
    patterns = nn.functional.interpolate(coarse, shape[2:])
    batches = []
    for _ in range(count):
        labels = torch.randint(_CLASSES, shape[:1], device=device)
        images = patterns[labels] + torch.randn(shape, device=device)
        batches.append(Batch(images.contiguous(memory_format=channels_last(len(shape))), labels))
    return batches
