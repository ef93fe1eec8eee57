"""Whether a converted network trains as the stock one does. Each check returns a Verdict.

Errors are relative, in the 2-norm, against stock PyTorch in f64. Kiln's are set against those that
stock PyTorch makes under the same bf16 autocast.
"""

import copy
import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import kiln_torch
import torch
from networks import Batch
from steps import Step, autocast, backpropagate
from torch import Tensor, nn

# Errors below this are f32's rounding, and their ratios mean nothing.
_NEGLIGIBLE = 1e-5
_TRAINING_STEPS = 20

# What each kind of layer calls in a step. PyTorch's gradient of a global average is a division.
_CALLS: dict[tuple[type[nn.Module], ...], tuple[str, ...]] = {
    (nn.BatchNorm2d, nn.BatchNorm3d): ("batchnorm_fwd_run", "batchnorm_bwd_run"),
    (nn.MaxPool2d, nn.MaxPool3d, nn.AvgPool2d, nn.AvgPool3d): ("pool_fwd_run", "pool_bwd_run"),
    (nn.AdaptiveAvgPool2d, nn.AdaptiveAvgPool3d): ("pool_fwd_run",),
    (nn.GroupNorm,): ("groupnorm_fwd_run", "groupnorm_bwd_run"),
    (nn.LayerNorm,): ("layernorm_fwd_run", "layernorm_bwd_run"),
    (nn.Conv2d, nn.Conv3d, nn.ConvTranspose2d): ("conv_bwd_weight_run",),
}


@dataclass(frozen=True)
class Verdict:
    passed: bool
    summary: str


def check_calls(stock: nn.Module, kiln: nn.Module, batch: Batch) -> Verdict:
    """A step calls Kiln for every norm, pooling and weight gradient of the stock network."""
    expected: Counter[str] = Counter()
    for layer in stock.modules():
        for kinds, calls in _CALLS.items():
            expected.update(calls if isinstance(layer, kinds) else ())
    before = kiln_torch.runs.copy()
    backpropagate(copy.deepcopy(kiln), batch)
    made = kiln_torch.runs - before
    return Verdict(
        all(made[name] == count for name, count in expected.items()),
        ", ".join(f"{name} {made[name]} of {count}" for name, count in expected.items()),
    )


def _without_search() -> Any:
    """cuDNN's search among its f64 kernels takes far longer than the reference run itself."""
    return torch.backends.cudnn.flags(enabled=True, benchmark=False)


class _Errors:
    """Sums squared errors by name, for Kiln and for stock PyTorch."""

    def __init__(self) -> None:
        self._squares: dict[str, Tensor] = {}

    def add(self, name: str, kiln: Tensor, stock: Tensor, exact: Tensor) -> None:
        squares = torch.stack([part.norm() ** 2 for part in (kiln - exact, stock - exact, exact)])
        self._squares[name] = self._squares.get(name, 0) + squares

    def verdict(self, *, most_ratio: float, most_error: float) -> Verdict:
        """Stock's mean error must be under `most_error`, for two wrong answers are also as close.

        Kiln's may be a tenth above it, and any one of Kiln's `most_ratio` times stock's.
        """
        kiln, stock = {}, {}
        for name, squares in self._squares.items():
            # The gradient of a bias before a batchnorm is 0, and stock's error is then the unit.
            errors = (squares[:2] / squares[1:].max()).sqrt()
            kiln[name], stock[name] = errors.clamp(_NEGLIGIBLE).tolist()
        ratios = {name: kiln[name] / stock[name] for name in kiln}
        worst = max(ratios, key=ratios.__getitem__)
        kiln_mean, stock_mean = (statistics.geometric_mean(side.values()) for side in (kiln, stock))
        return Verdict(
            stock_mean < most_error and kiln_mean < 1.1 * stock_mean and ratios[worst] < most_ratio,
            f"mean error of {len(ratios)} tensors {kiln_mean:.3g}, stock {stock_mean:.3g}; "
            f"worst ratio at {worst}: {kiln[worst]:.3g}, stock {stock[worst]:.3g}",
        )


def check_gradients(stock: nn.Module, kiln: nn.Module, batches: Sequence[Batch]) -> Verdict:
    """Every parameter's gradient through the whole network. `kiln` may be compiled in place."""
    stock, exact = copy.deepcopy(stock), copy.deepcopy(stock).double()
    errors = _Errors()
    for batch in batches:
        backpropagate(kiln, batch)
        backpropagate(stock, batch)
        with _without_search():
            backpropagate(exact, Batch(batch.images.double(), batch.labels))
        for name, _ in stock.named_parameters():
            errors.add(name, *(side.get_parameter(name).grad for side in (kiln, stock, exact)))
    return errors.verdict(most_ratio=2, most_error=0.3)


def check_layers(stock: nn.Module, kiln: nn.Module, batch: Batch) -> Verdict:
    """Each of Kiln's layers alone, on the input that it has in the network.

    This is far sharper than the whole network's gradients, in which every rounding that moves a
    value across a ReLU's zero shows as an error in all the layers before it.
    """
    errors = _Errors()
    for name, x in _layer_inputs(copy.deepcopy(kiln), batch).items():
        ours, theirs = kiln.get_submodule(name), stock.get_submodule(name)
        with _without_search():
            y = copy.deepcopy(theirs).double()(x.double())
            dy = torch.randn_like(y, dtype=torch.bfloat16)  # exact in every type
            exact = _results(copy.deepcopy(theirs).double(), x.double(), dy)
        sides = [_results(copy.deepcopy(layer), x, dy) for layer in (ours, theirs)]
        for result in exact:
            errors.add(f"{name} {result}", *(side[result] for side in (*sides, exact)))
    return errors.verdict(most_ratio=1.5, most_error=0.01)


def _layer_inputs(kiln: nn.Module, batch: Batch) -> dict[str, Tensor]:
    kinds = tuple(kind for kinds in _CALLS for kind in kinds)
    names = {layer: name for name, layer in kiln.named_modules() if isinstance(layer, kinds)}
    inputs: dict[str, Tensor] = {}
    for layer in names:
        layer.register_forward_pre_hook(
            lambda layer, x: inputs.update({names[layer]: x[0].clone()})
        )
    with torch.no_grad(), autocast(batch.images):
        kiln(batch.images)
    return inputs


def _results(layer: nn.Module, x: Tensor, dy: Tensor) -> dict[str, Tensor]:
    """The output, the running statistics and every gradient."""
    x = x.detach().requires_grad_()
    with autocast(x):
        y = layer(x)
    inputs = {"x": x, **dict(layer.named_parameters())}
    gradients = torch.autograd.grad(y, list(inputs.values()), torch.empty_like(y).copy_(dy))
    results = {f"d{name}": gradient for name, gradient in zip(inputs, gradients, strict=True)}
    running = {name: value for name, value in layer.named_buffers() if value.is_floating_point()}
    return {"y": y.detach(), **running, **results}


def check_training(stock: Step, kiln: Step, count: int = _TRAINING_STEPS) -> Verdict:
    """The loss falls by a tenth or more, and Kiln's keeps within a twentieth of that fall."""
    theirs, ours = (torch.tensor([float(step()) for _ in range(count)]) for step in (stock, kiln))
    fall, gap = theirs[0] - theirs[-1], (ours - theirs).abs().max()
    return Verdict(
        bool(fall > theirs[0] / 10 and gap < fall / 20),
        f"loss {ours[0]:.3f} to {ours[-1]:.3f} in {count} steps, "
        f"stock {theirs[0]:.3f} to {theirs[-1]:.3f}; widest gap {gap:.3f}",
    )
