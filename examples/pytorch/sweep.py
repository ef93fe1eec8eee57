"""Whether torchvision's and timm's models give stock PyTorch's results once they are converted.

Each runs in f32 without TF32, in train() and eval(), and with Kiln's slow instances too, so that
Kiln gets all that it can take. Untrained networks amplify rounding by very different factors. So
Kiln's difference from stock is set against stock's own when its input changes in the last digits.
"""

import argparse
import copy
import multiprocessing
import sys
from typing import Any

import kiln_torch
import timm
import torch
import torchvision
from torch import Tensor, nn
from torch.utils._pytree import tree_leaves

_CLASSIFIERS = """alexnet vgg11_bn resnet18 resnext50_32x4d densenet121 googlenet squeezenet1_1
    mobilenet_v2 mobilenet_v3_small mnasnet0_5 shufflenet_v2_x0_5 efficientnet_b0 regnet_y_400mf
    convnext_tiny swin_t"""
_TIMM = """tf_efficientnet_b0 mixnet_s resnetv2_50d_gn nf_resnet26 resnest14d mobilevit_xxs
    poolformer_s12 convnextv2_atto edgenext_xx_small resnetblur18 ghostnet_100"""
_SEGMENTERS = "lraspp_mobilenet_v3_large deeplabv3_mobilenet_v3_large"
_DETECTORS = "fasterrcnn_mobilenet_v3_large_fpn ssdlite320_mobilenet_v3_large fcos_resnet50_fpn"
_VIDEO = "r3d_18 r2plus1d_18 mc3_18"
_MODELS = f"{_CLASSIFIERS} {_TIMM} {_SEGMENTERS} {_DETECTORS} {_VIDEO}".split()

# Differences below these always pass. One value that crosses a ReLU's zero shows in the gradients.
_FLOORS = {"output": 1e-4, "buffers": 1e-4, "gradients": 1e-2, "eval": 1e-4}


def _make(name: str) -> nn.Module:
    if name in _TIMM.split():
        return timm.create_model(name, num_classes=10)
    options: dict[str, Any] = {"num_classes": 10}
    if name in f"{_SEGMENTERS} {_DETECTORS}".split():
        options["weights_backbone"] = None
    if name in _DETECTORS.split() and not name.startswith("ssd"):
        options |= {"min_size": 96, "max_size": 96, "score_thresh": 0, "box_score_thresh": 0}
    if name == "googlenet":
        options["init_weights"] = False
    return torchvision.models.get_model(name, **options)


def _flat(tree: object) -> Tensor:
    tensors = [leaf for leaf in tree_leaves(tree) if leaf is not None]
    return torch.cat([tensor.detach().flatten().double() for tensor in tensors or [torch.ones(1)]])


def _results(name: str, network: nn.Module, x: Tensor) -> dict[str, Tensor]:
    torch.manual_seed(1)
    detects = name in _DETECTORS.split()
    box = {"boxes": x.new_tensor([[8, 16, 72, 80]]), "labels": x.new_ones(1, dtype=torch.int64)}
    output = network.train()(*((list(x), [box] * len(x)) if detects else (x,)))
    outputs = [y for y in tree_leaves(output) if y is not None]
    torch.autograd.backward(outputs, [torch.randn(y.shape, device=y.device) for y in outputs])
    with torch.no_grad():
        inferred = network.eval()(list(x) if detects else x)
    return {
        "output": _flat(outputs),
        "buffers": _flat([buffer for buffer in network.buffers() if buffer.is_floating_point()]),
        "gradients": _flat([parameter.grad for parameter in network.parameters()]),
        "eval": _flat([image["scores"][:5] for image in inferred] if detects else inferred),
    }


def _difference(actual: Tensor, expected: Tensor) -> float:
    return float((actual - expected).norm() / expected.norm())


def _check(name: str) -> tuple[bool, str]:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    torch.backends.cudnn.allow_tf32 = False
    kiln_torch.native.run_slow_instances(True)
    is_video = name in _VIDEO.split()
    x = torch.randn((2, 3, 4, 32, 32) if is_video else (4, 3, 96, 96), device=kiln_torch.device())
    layout = torch.channels_last_3d if is_video else torch.channels_last
    with torch.device(x.device):
        network = _make(name)
    network.to(x.device, memory_format=layout)
    x = x.contiguous(memory_format=layout)
    stock = _results(name, copy.deepcopy(network), x)
    nudged = _results(name, copy.deepcopy(network), x * (1 + 1e-6 * torch.randn_like(x)))
    kiln = _results(name, kiln_torch.convert(network), x)
    rows = kiln_torch.report(reset=True)
    taken = sum(row.calls for row in rows if row.place == "Kiln")
    passed, words = taken > 0, [f"{taken} of {sum(row.calls for row in rows)} calls"]
    for part, floor in _FLOORS.items():
        ours, theirs = (_difference(side[part], stock[part]) for side in (kiln, nudged))
        passed &= ours < floor or ours < 10 * theirs
        words.append(f"{part} {ours:.0e} ({theirs:.0e})")
    return passed, f"{name}: {'ok' if passed else 'FAILED'}: {', '.join(words)}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=_MODELS, help="default: all")
    parser.add_argument("--jobs", type=int, default=4, help="models at a time")
    arguments = parser.parse_args()
    failures = 0
    with multiprocessing.get_context("fork").Pool(arguments.jobs) as pool:
        for passed, line in pool.imap_unordered(_check, arguments.models):
            print(line, flush=True)
            failures += not passed
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
