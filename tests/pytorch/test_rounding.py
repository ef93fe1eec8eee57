"""The back end's gradients in bf16 are as near to the true ones as stock PyTorch's.

Rounding moves a few values across a ReLU's zero, or past a window's maximum. In a small network
those few make most of the error, and which they are is luck. So each side is set against f64 that
takes the same branches as it did. What remains is the arithmetic's own error.
"""

import copy
import functools
import statistics
from unittest import mock

import networks
import torch
from kiln_torch.backend import expansion
from steps import backpropagate
from torch import nn
from torch.nn import functional

from .support import DEVICE, Lambda, random
from .test_compile import step
from .test_fusions import Residual, Rewriting


class Recording(nn.Module):
    """Keeps the result of each ReLU in the last call."""

    def __init__(self, network):
        super().__init__()
        self.network, self.results = copy.deepcopy(network), {}
        for name, layer in self.network.named_modules():
            if isinstance(layer, nn.ReLU):
                layer.register_forward_hook(self.keeper(name))

    def keeper(self, name):
        return lambda _layer, _inputs, y: self.results.update({name: y.detach()})

    def forward(self, x):
        return self.network(x)


def following(network, results):
    """The network in f64, with the branches of the call that gave its ReLUs those results."""

    def relu(result):
        return lambda x: x * (result > 0)

    def max_pool(layer, source):
        window = layer.kernel_size, layer.stride, layer.padding
        _, places = functional.max_pool3d(source.double(), *window, return_indices=True)
        return lambda x: x.flatten(2).gather(2, places.flatten(2)).view(places.shape)

    exact, result = copy.deepcopy(network).double(), None
    for name, layer in network.named_modules():
        if isinstance(layer, nn.ReLU):
            result = results[name]
            exact.set_submodule(name, Lambda(relu(result)))
        elif isinstance(layer, nn.MaxPool3d):
            exact.set_submodule(name, Lambda(max_pool(layer, result)))
    return exact


def gradient_errors(network, batch, compile_in_place=None):
    recording = Recording(network)
    if compile_in_place:
        compile_in_place(recording)
    backpropagate(recording, batch)
    exact = following(network, recording.results)
    backpropagate(exact, networks.Batch(batch.images.double(), batch.labels))
    pairs = zip(recording.parameters(), exact.parameters(), strict=True)
    return [float((ours.grad - true.grad).norm() / true.grad.norm()) for ours, true in pairs]


def bottlenecks():
    blocks = Residual(3, 32, waist=8), Residual(32, 32, waist=8)
    network = nn.Sequential(*blocks, nn.AdaptiveAvgPool2d(1), nn.Flatten())
    for part in network.modules():
        if isinstance(part, nn.BatchNorm2d):
            part.reset_parameters()  # A random bias may leave a channel with no gradient.
    return network


class Rounding(Rewriting):
    def assert_as_near(self, network, shape, backend):
        network = network.to(DEVICE, memory_format=networks.channels_last(len(shape)))
        (batch,) = networks.make_batches(shape, 1, DEVICE)
        stock = gradient_errors(network, batch)
        ours = gradient_errors(network, batch, lambda module: module.compile(backend=backend))
        self.assertLess(statistics.geometric_mean(stock), 0.02)
        self.assertLess(statistics.geometric_mean(ours), 1.1 * statistics.geometric_mean(stock))
        self.assertLess(max(ours), 3 * max(stock))

    def test_a_video_network(self):
        self.assert_as_near(networks.Video(width=8), (4, 3, 4, 16, 16), "kiln")

    def test_expansions(self):
        with mock.patch.object(expansion, "pays", return_value=True):
            self.assert_as_near(bottlenecks(), (8, 3, 8, 8), self.compile_graph)
        self.assertEqual(self.made["bias_add_relu"], 2)

    def test_an_expansion_of_a_large_mean(self):
        """Its variance is a difference of sums, which must not be worse than rounding its input."""
        stock = nn.Sequential(nn.Conv2d(8, 16, 1, bias=False), nn.BatchNorm2d(16)).to(DEVICE)
        with mock.patch.object(expansion, "pays", return_value=True):
            network = self.compiled(stock)
            for mean in (4, 32, 128):
                x = (random(4, 8, 16, 16, channels_last=True) + mean).bfloat16()
                exact = step(copy.deepcopy(stock).double(), x.double())
                with torch.autocast(DEVICE, torch.bfloat16):
                    sides = [step(side, x) for side in (network, stock)]
                # The result, and the gradients of the input and the weights.
                results = [(y, *gradients[:2]) for y, gradients, _ in (*sides, exact)]
                for ours, theirs, true in zip(*results, strict=True):
                    self.assertLess((ours - true).norm(), 1.1 * (theirs - true).norm(), mean)
        self.assertEqual(self.made["bias"], 2)

    def test_a_bias_gradient_is_rounded_as_pytorchs(self):
        """On a GPU only the cast that Inductor cannot see into makes it so."""
        stock, x = nn.Linear(3, 16).to(DEVICE), random(32, 3)
        network = self.compiled(stock)
        with torch.autocast(DEVICE, torch.bfloat16):
            y = network(x.requires_grad_())
            self.made.clear()  # The backward graph is compiled at its first use.
            (ours,) = torch.autograd.grad(y, [*network.parameters()][-1], y)
            (theirs,) = torch.autograd.grad(stock(x), stock.bias, y)
        self.assertEqual(self.made, {"kiln.cast.default": 1})
        self.assertTrue(torch.equal(ours, theirs), ours - theirs)

    def test_so_is_one_that_a_gpus_autocast_has_widened(self):
        class Bias(torch.autograd.Function):
            @staticmethod
            def forward(_, x, bias):
                return x + bias.to(x.dtype)

            @staticmethod
            def backward(_, dy):
                return None, dy.sum(0, keepdim=True, dtype=torch.float32).view(-1)

        bias, x = random(16).requires_grad_(), random(32, 16, dtype=torch.bfloat16)
        y = torch.compile(lambda x, bias: Bias.apply(x, bias), backend="kiln")(x, bias)
        y.backward(x)
        self.assertTrue(torch.equal(bias.grad, x.sum(0).float()))

    def test_a_sum_over_pixels_is_not(self):
        def biased(x, bias):
            return x + bias.to(x.dtype).view(-1, 1, 1)

        bias, x = random(16).requires_grad_(), random(4, 16, 6, 6, dtype=torch.bfloat16)
        torch.compile(biased, backend=self.compile_graph)(x, bias).backward(x)
        self.assertEqual(self.made, {})

    def test_upsampled_scores_are_as_wide_as_autocast_makes_them(self):
        """In bf16 a loss over 9 * 4 pixels would make every gradient 0.2% too large."""

        def as_on_a_gpu(x, *settings):
            with torch.autocast("cpu", enabled=False):
                return torch.ops.aten.upsample_bilinear2d(x.float(), *settings)

        def scores(x, size):
            return functional.interpolate(x, size, mode="bilinear")

        def loss(x, size):
            return functional.cross_entropy(scores(x, size), labels)

        x = random(9, 4, 1, 1, dtype=torch.bfloat16).requires_grad_()
        labels = torch.zeros(9, 2, 2, dtype=torch.int64, device=DEVICE)
        with torch.library._scoped_library("aten", "IMPL") as library:
            library.impl("upsample_bilinear2d", as_on_a_gpu, "AutocastCPU")
            for function in (scores, loss):
                stock = Lambda(functools.partial(function, size=(2, 2)))
                with torch.autocast(DEVICE, torch.bfloat16):
                    torch.testing.assert_close(self.compiled(stock)(x), stock(x))
            stock = Lambda(functools.partial(scores, size=(3, 3)))  # Kiln does not rewrite it.
            x = random(2, 4, 2, 2, dtype=torch.bfloat16)
            for is_on, dtype in ((True, torch.float32), (False, torch.bfloat16)):
                with torch.autocast(DEVICE, torch.bfloat16, enabled=is_on):
                    self.assertEqual(self.compiled(stock)(x).dtype, dtype)
