"""Times six networks on stock PyTorch, converted, under torch.compile, and with Kiln's back end.

All run channels-last under bf16 autocast, with fused SGD and cudnn.benchmark. Compiling takes
minutes for each network.
"""

import argparse
import copy
import gc
import statistics
from collections.abc import Callable

import kiln_torch
import torch
from networks import Batch, make_batches
from steps import Step, milliseconds
from torch import nn
from torchvision import models
from unet import UNet

_IMAGES = (128, 3, 224, 224)
_NETWORKS: dict[str, tuple[Callable[[], nn.Module], tuple[int, ...]]] = {
    "resnet50": (models.resnet50, _IMAGES),
    "efficientnet_b0": (models.efficientnet_b0, _IMAGES),
    "mobilenet_v3_large": (models.mobilenet_v3_large, _IMAGES),
    "deeplabv3_resnet50": (
        lambda: models.segmentation.deeplabv3_resnet50(weights_backbone=None),
        (8, 3, 512, 512),
    ),
    "convnext_tiny": (models.convnext_tiny, _IMAGES),
    "unet": (UNet, (32, 3, 64, 64)),
}
_WAYS: dict[str, Callable[[nn.Module], nn.Module]] = {
    "stock": lambda network: network,
    "convert": kiln_torch.convert,
    "compile": torch.compile,
    "backend": lambda network: torch.compile(network, backend="kiln"),
}


def _peak_gigabytes(step: Step) -> float:
    """Over what is held between steps, once searches and compiling are done."""
    for _ in range(3):
        step()
    torch.cuda.reset_peak_memory_stats()
    held = torch.cuda.memory_allocated()
    step()
    return float(torch.cuda.max_memory_allocated() - held) / 1e9


def _measure(stock: nn.Module, batch: Batch, ways: list[str]) -> dict[str, dict[str, float]]:
    networks = {way: _WAYS[way](copy.deepcopy(stock)) for way in ways}
    loops = {way: Step(network, batch, graph=False) for way, network in networks.items()}
    figures = {"GB": {way: _peak_gigabytes(step) for way, step in loops.items()}}
    figures["ms in a loop"] = milliseconds(loops)
    graphs = {way: Step(network, batch) for way, network in networks.items()}
    return figures | {"ms from a graph": milliseconds(graphs)}


def _print_row(name: str, measure: str, figures: dict[str, float]) -> None:
    print(f"{name:20}{measure:18}", *(f"{way} {figure:6.2f} " for way, figure in figures.items()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--networks", nargs="+", choices=_NETWORKS, default=list(_NETWORKS))
    parser.add_argument("--ways", nargs="+", choices=_WAYS, default=list(_WAYS))
    parser.add_argument("--batch", type=int, help="instead of each network's own")
    parser.add_argument("--inference", action="store_true", help="time eval(), not training")
    parser.add_argument("--report", action="store_true", help="print what ran where")
    arguments = parser.parse_args()
    if kiln_torch.device() == "cpu":
        parser.error("this is a host build of Kiln, whose times mean nothing")
    torch.backends.cudnn.benchmark = True
    rows = []
    for name in arguments.networks:
        make, (samples, *lengths) = _NETWORKS[name]
        stock = make().to("cuda", memory_format=torch.channels_last).train(not arguments.inference)
        (batch,) = make_batches((arguments.batch or samples, *lengths), 1, "cuda")
        rows.append(_measure(stock, batch, arguments.ways))
        for measure, figures in rows[-1].items():
            _print_row(name, measure, figures)
        if arguments.report:
            print(kiln_torch.report(reset=True))
        if {"compile", "backend"} & set(arguments.ways):
            torch.compiler.reset()
        gc.collect()
        torch.cuda.empty_cache()
    for measure, ways in rows[0].items():
        means = {way: statistics.geometric_mean(row[measure][way] for row in rows) for way in ways}
        _print_row("geometric mean", measure, means)


if __name__ == "__main__":
    main()
