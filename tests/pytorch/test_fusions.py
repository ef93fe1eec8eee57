"""The back end's fusions, against stock PyTorch. Here each is taken wherever Kiln can run it."""

import copy
from collections import Counter
from unittest import mock

import torch
from functorch.compile import make_boxed_func
from kiln_torch import backend
from kiln_torch.backend import expansion, fusions, planning
from torch import nn
from torch._inductor.compile_fx import compile_fx, view_to_reshape
from torch._inductor.virtualized import V
from torch.nn import functional
from torch.testing import assert_close

from .support import DEVICE, Lambda, Test, random
from .test_compile import CLOSE, step


def layer(channels, filters, window=1, **options):
    convolution = nn.Conv2d(channels, filters, window, padding=window // 2, bias=False, **options)
    norm = nn.BatchNorm2d(filters)
    for tensor in (norm.weight, norm.bias, norm.running_mean):
        nn.init.normal_(tensor)
    nn.init.uniform_(norm.running_var, 0.5, 2)
    return convolution, norm


class Residual(nn.Module):
    def __init__(self, channels, filters, waist=3):
        super().__init__()
        self.main = nn.Sequential(*layer(channels, waist, 3), nn.ReLU(True), *layer(waist, filters))
        self.side = nn.Sequential(*(layer(channels, filters) if channels != filters else ()))
        self.relu = nn.ReLU(True)

    def forward(self, x):
        y = self.main(x)
        y += self.side(x)
        return self.relu(y)


def resnet():
    return nn.Sequential(Residual(2, 4), Residual(4, 4)).to(
        DEVICE, memory_format=torch.channels_last
    )


def can_run(fusion):
    try:
        planning.microseconds(*fusion.call)
    except planning.Refusal:
        return False
    return True


class Rewriting(Test):
    def setUp(self):
        super().setUp()
        torch.compiler.reset()
        self.made = Counter()
        for patch in (
            mock.patch.object(fusions, "is_faster", can_run),
            torch._inductor.config.patch(force_disable_caches=True),
        ):
            patch.__enter__()
            self.addCleanup(patch.__exit__, None, None, None)

    def compile_graph(self, graph, inputs):
        """Runs the rewritten graphs as they are, since Inductor would spend its time on C++."""

        def run_rewritten(graph, inputs, **_):
            view_to_reshape(graph)
            with V.set_fake_mode(torch._guards.detect_fake_mode(inputs)):
                backend.rewrite(graph.graph)
            graph.recompile()
            for node in graph.graph.nodes:
                if node.target is torch.ops.kiln.convolve.default:
                    self.made[f"{node.args[6]}{', statistics' if node.args[8] else ''}"] += 1
                elif node.target in (
                    torch.ops.aten.convolution.default,
                    torch.ops.kiln.normalize.default,
                    torch.ops.kiln.cast.default,
                ):
                    self.made[str(node.target)] += 1
            return make_boxed_func(graph.forward)

        backend.layers.rewrite(graph)
        return compile_fx(graph, inputs, run_rewritten, config_patches=backend.with_passes({}))

    def compiled(self, network, **options):
        network = copy.deepcopy(network)
        return torch.compile(network, backend=self.compile_graph, fullgraph=True, **options)


class Fusing(Rewriting):
    def test_residual_blocks(self):
        stock = resnet()
        network = self.compiled(stock, dynamic=True)
        for samples in (3, 5):
            x = random(samples, 2, 5, 4, channels_last=True)
            assert_close(step(network, x), step(stock, x), **CLOSE)
        forward = {"None, statistics": 5, "kiln.normalize.default": 2}  # those without a residual
        backward = {"mask_sums": 2, "add_mask_sums": 1, "add": 1, "None": 1}
        self.assertEqual(self.made, {**forward, **backward}, self.made)

    def test_expansions(self):
        stock = resnet()
        with mock.patch.object(expansion, "pays", return_value=True):
            network = self.compiled(stock, dynamic=True)
            for samples in (3, 5):
                x = random(samples, 2, 5, 4, channels_last=True)
                assert_close(step(network, x), step(stock, x), **CLOSE)
        forward = {"None, statistics": 2, "kiln.normalize.default": 2, "bias_add_relu": 2}
        backward = {"add_mask_total": 1, "add": 4}
        self.assertEqual(self.made, {**forward, **backward, "bias": 1 + 3}, self.made)

    def test_a_convolution_without_gradients_is_not_joined(self):
        class Frozen(nn.Sequential):
            def forward(self, x):
                with torch.no_grad():
                    x = self[0](x)
                return self[1](x)

        network = Frozen(*layer(2, 4)).to(DEVICE)
        with mock.patch.object(expansion, "pays", return_value=True):
            network = self.compiled(network)
            network(random(3, 2, 5, 4, channels_last=True)).sum().backward()
        self.assertEqual([part.grad is None for part in network.parameters()], [True, False, False])

    def test_through_inductor(self):
        stock, x = resnet(), random(3, 2, 5, 4, channels_last=True)
        network = torch.compile(copy.deepcopy(stock), backend="kiln")
        assert_close(step(network, x), step(stock, x), **CLOSE)

    def test_inference_folds_batchnorm(self):
        stock = nn.Sequential(*resnet(), *layer(4, 4, 3, groups=4), nn.SiLU()).to(DEVICE).eval()
        network, x = self.compiled(stock), random(3, 2, 5, 4, channels_last=True)
        with torch.no_grad():
            for _ in range(2):
                assert_close(network(x), stock(x), **CLOSE)
                for side in (network, stock):  # Nothing of the parameters is kept.
                    next(side.buffers()).add_(1)
        self.assertEqual(self.made, {"bias": 1, "bias_relu": 2, "bias_add_relu": 2, "bias_silu": 1})

    def test_autocast_and_other_layers(self):
        stock = nn.Sequential(
            nn.Conv2d(2, 4, 3, 2, 1),
            nn.BatchNorm2d(4, affine=False, track_running_stats=False),
            nn.ConvTranspose2d(4, 4, 3, 2, 1, output_padding=1, groups=2),
            nn.ReLU(),
            nn.Flatten(2),
            nn.Conv1d(4, 2, 3, dilation=2),
        ).to(DEVICE)
        x = random(2, 2, 4, 4)
        with torch.autocast(DEVICE, torch.bfloat16):
            assert_close(step(self.compiled(stock), x), step(stock, x), rtol=0.05, atol=0.1)
        forward = {"bias, statistics": 1, "bias_relu": 1, "bias": 1, "kiln.cast.default": 1}
        self.assertEqual(self.made, {**forward, "kiln.normalize.default": 1, "None": 3}, self.made)

    def test_an_excited_result_is_not_saved(self):
        def excite(x):
            return x * functional.adaptive_avg_pool2d(x, 1).sigmoid()

        stock = nn.Sequential(*layer(2, 4), nn.SiLU(), Lambda(excite)).to(DEVICE)
        network, x, saved = self.compiled(stock), random(3, 2, 5, 4), []
        assert_close(step(network, x), step(stock, x), **CLOSE)
        with torch.autograd.graph.saved_tensors_hooks(saved.append, lambda _: None):
            network(x.requires_grad_())
        self.assertEqual([tensor.shape for tensor in saved].count((3, 4, 5, 4)), 1)

    def test_a_perceptron(self):
        for form, made in (("none", {"gelu.backward": 1}), ("tanh", {})):
            stock = nn.Sequential(nn.Linear(3, 8), nn.GELU(form), nn.Linear(8, 4)).to(DEVICE)
            x = random(2, 5, 3)
            self.made.clear()
            assert_close(step(self.compiled(stock), x), step(stock, x), **CLOSE)
            self.assertEqual(self.made, made)

    def test_what_is_read_twice_is_not_fused_away(self):
        class Twice(nn.Module):
            def __init__(self):
                super().__init__()
                self.convolution, (_, self.norm) = nn.Conv2d(2, 2, 1), layer(2, 2)

            def forward(self, x):
                y = self.convolution(x)
                first = self.norm(y.relu() * y)
                return (first + self.norm(x * 3)).relu()  # The running statistics have an order.

        stock, x = Twice().to(DEVICE), random(3, 2, 2, 2)
        assert_close(step(self.compiled(stock), x), step(stock, x), **CLOSE)
        self.assertNotIn("bias_relu", self.made)
