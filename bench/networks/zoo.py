"""The networks, each with the shape of its usual input. No weights are loaded."""

from collections.abc import Iterator

import timm
import torch
import torchvision

from .layers import Layer
from .trace import trace

_TORCHVISION = {
    (3, 224, 224): (
        "alexnet", "vgg16_bn", "resnet18", "resnet50", "wide_resnet50_2", "resnext50_32x4d",
        "densenet121", "googlenet", "squeezenet1_1", "shufflenet_v2_x1_0", "mobilenet_v2",
        "mobilenet_v3_large", "mnasnet1_0", "efficientnet_b0", "regnet_x_1_6gf", "regnet_y_800mf",
        "convnext_tiny", "vit_b_16",
    ),
    (3, 299, 299): ("inception_v3",),
    (3, 384, 384): ("efficientnet_v2_s",),
    (3, 520, 520): ("deeplabv3_resnet50", "lraspp_mobilenet_v3_large"),
    (3, 16, 112, 112): ("r3d_18", "r2plus1d_18"),
}  # fmt: skip
_TIMM = (
    "resnet50d", "resnet50_gn", "resnest50d", "res2net50_26w_4s", "skresnet18", "cspdarknet53",
    "dla34", "hrnet_w18", "ese_vovnet39b", "repvgg_a2", "legacy_xception", "inception_resnet_v2",
    "efficientnet_b3", "ghostnet_100", "rexnet_100", "mixnet_m", "mobilenetv4_conv_medium",
    "mobilevit_s", "poolformer_s12", "convnextv2_nano", "inception_next_tiny", "convmixer_768_32",
    "pvt_v2_b1", "swin_tiny_patch4_window7_224",
)  # fmt: skip


def networks() -> Iterator[tuple[str, set[Layer]]]:
    for sample, names in _TORCHVISION.items():
        for name in names:
            yield name, trace(_from_torchvision(name), sample)
    for name in _TIMM:
        with torch.device("meta"):
            network = timm.create_model(name)
        yield name, trace(network, network.default_cfg["input_size"])


def _from_torchvision(name: str) -> torch.nn.Module:
    # Without these, a backbone's weights would be downloaded, and Inception would warn.
    options: dict[str, object] = {}
    if name in torchvision.models.list_models(torchvision.models.segmentation):
        options = {"weights_backbone": None}
    elif name in ("googlenet", "inception_v3"):
        options = {"init_weights": False}
    # RegNet works its widths out with tensors, which must hold values.
    with torch.device("cpu" if name.startswith("regnet") else "meta"):
        return torchvision.models.get_model(name, **options)
