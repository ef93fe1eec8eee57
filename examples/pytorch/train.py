"""Trains a network on Kiln and on stock PyTorch, then compares their results and their speed."""

import argparse
import copy
import sys
from collections.abc import Iterator

import checks
import kiln_torch
import torch
from networks import NETWORKS, Batch, channels_last, make_batches, tame
from steps import Step, milliseconds, print_profile
from torch import nn

_PARTS = ("accuracy", "training", "time", "compile", "profile", "backend")
_NEED_A_GPU = {"time", "compile", "profile"}


def _shape(text: str) -> tuple[int, ...]:
    return tuple(int(length) for length in text.split(","))


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("network", choices=NETWORKS)
    parser.add_argument(
        "--parts", nargs="+", choices=_PARTS, default=_PARTS[:3], help="default: %(default)s"
    )
    parser.add_argument("--shape", type=_shape, help="the input's lengths, as in 32,3,224,224")
    arguments = parser.parse_args()
    if kiln_torch.device() == "cpu" and _NEED_A_GPU.intersection(arguments.parts):
        parser.error(
            "this is a host build of Kiln, which can run only --parts accuracy training backend"
        )
    return arguments


def _run(
    parts: list[str], stock: nn.Module, batches: list[Batch]
) -> Iterator[tuple[str, checks.Verdict]]:
    kiln = kiln_torch.convert(copy.deepcopy(stock))
    batch = batches[0]
    yield "calls", checks.check_calls(stock, kiln, batch)
    if "accuracy" in parts:
        yield "layers", checks.check_layers(stock, kiln, batch)
        yield "gradients", checks.check_gradients(stock, kiln, batches)
    if "backend" in parts:
        compiled = copy.deepcopy(stock)
        compiled.compile(backend="kiln")
        yield "back end's gradients", checks.check_gradients(stock, compiled, batches)
        pair = Step(copy.deepcopy(stock), batch), Step(compiled, batch)
        yield "back end's training", checks.check_training(*pair)
    if set(parts) <= {"accuracy", "backend"}:
        return
    steps = {"stock": Step(copy.deepcopy(stock), batch), "Kiln": Step(kiln, batch)}
    if "training" in parts:
        yield "training", checks.check_training(steps["stock"], steps["Kiln"])
    if "compile" in parts:
        stock.compile()
        steps["torch.compile"] = Step(stock, batch)
    if "time" in parts or "compile" in parts:
        times = milliseconds(steps)
        for name, time in times.items():
            print(f"{name}: {time:.2f} ms a step, {times['stock'] / time:.2f} times stock's speed")
    if "profile" in parts:
        for name, step in steps.items():
            print(f"The kernels of {name}'s step:")
            print_profile(step)


def main() -> int:
    arguments = _arguments()
    torch.manual_seed(0)
    # cuDNN's first choice for a shape is kept, so the search has to be on from the start.
    torch.backends.cudnn.benchmark = bool(_NEED_A_GPU.intersection(arguments.parts))
    make, shape = NETWORKS[arguments.network]
    device = kiln_torch.device()
    stock = tame(make()).to(device, memory_format=channels_last(len(shape)))
    batches = make_batches(arguments.shape or shape, 2, device)
    failures = 0
    for name, verdict in _run(arguments.parts, stock, batches):
        print(f"{name}: {'ok' if verdict.passed else 'FAILED'}: {verdict.summary}")
        failures += not verdict.passed
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
