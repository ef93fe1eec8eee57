"""torch.compile and torch.export, on converted networks and with Kiln's back end."""

import copy
import functools

import kiln_torch
import torch
from kiln_torch import backend
from torch import nn
from torch.nn import functional
from torch.testing import assert_close

from .support import DEVICE, Lambda, Test, counted, random

CLOSE = {"rtol": 1e-3, "atol": 1e-3}


def rewritten(network, **options):
    """Kiln's back end without Inductor, which would spend its time compiling C++ here."""
    graphs = []

    def compile_graph(graph, inputs):
        backend.layers.rewrite(graph)
        graphs.append(graph)
        return torch._dynamo.lookup_backend("aot_eager")(graph, inputs)

    return torch.compile(network, backend=compile_graph, fullgraph=True, **options), graphs


def step(network, x):
    x = x.detach().requires_grad_()
    y = network(x)
    dy = torch.arange(y.numel(), device=DEVICE).sin().view(y.shape).to(y)
    return y, torch.autograd.grad(y, [x, *network.parameters()], dy), list(network.buffers())


def block():
    layers = nn.Conv2d(2, 4, 3, bias=False), nn.BatchNorm2d(4), nn.ReLU(True), nn.MaxPool2d(3, 2, 1)
    return nn.Sequential(*layers).to(DEVICE)


class Branching(nn.Module):
    """The first ReLU may not be folded into the batchnorm, whose result is read again."""

    def __init__(self):
        super().__init__()
        self.norm, self.group = nn.BatchNorm2d(4), nn.GroupNorm(2, 4)
        self.layer, self.rms = nn.LayerNorm(2), nn.RMSNorm(2)

    def forward(self, x):
        y = self.norm(x)
        y = functional.silu(self.group(y.relu() * y + functional.hardswish(self.norm(-x))))
        y = y * functional.adaptive_avg_pool2d(y, 1)
        y = functional.avg_pool2d(y, 3, 2, 1, count_include_pad=False).contiguous()
        return self.layer(y) + self.rms(y) + functional.avg_pool2d(y, 1, divisor_override=2)


class Compiling(Test):
    def setUp(self):
        super().setUp()
        torch.compiler.reset()

    def test_the_back_end_by_its_name(self):
        stock, x = block(), random(3, 2, 6, 6)
        options = {"implicit_fallbacks": False}  # Those take exponential time in a deep network.
        network = torch.compile(copy.deepcopy(stock), backend="kiln", options=options)
        with counted() as calls:
            assert_close(step(network, x), step(stock, x), **CLOSE)
        directions = "conv_fwd conv_bwd_data conv_bwd_weight batchnorm_fwd batchnorm_bwd"
        self.assertEqual(calls, dict.fromkeys(f"{directions} pool_fwd pool_bwd".split(), 1))

    def test_what_is_rewritten(self):
        stock = Branching().to(DEVICE)
        network, graphs = rewritten(copy.deepcopy(stock))
        x = random(3, 4, 3, 4)
        with counted() as calls:
            assert_close(step(network, x), step(stock, x), **CLOSE)
        counts = {"batchnorm": 2, "groupnorm": 1, "layernorm": 2, "pool": 1}
        both = {f"{name}_{way}": counts[name] for name in counts for way in ("fwd", "bwd")}
        self.assertEqual(calls, both | {"pool_fwd": 2})  # A global average's gradient is a view.
        activations = [node.kwargs.get("activation") for node in graphs[0].graph.nodes]
        self.assertEqual(list(filter(None, activations)), ["hardswish", "silu"])
        self.assertRegex(str(kiln_torch.report()), "pool_fwd +Inductor +1 +it has a divisor")

    def test_changing_batch_sizes(self):
        stock = block()
        network, _ = rewritten(copy.deepcopy(stock), dynamic=True)
        with counted() as calls:
            for samples in (3, 5, 7):
                x = random(samples, 2, 6, 6, channels_last=True)
                assert_close(step(network, x), step(stock, x), **CLOSE)
        self.assertEqual((calls["batchnorm_bwd"], calls["pool_bwd"]), (3, 3))

    def test_autocast(self):
        layers = nn.Conv2d(2, 4, 1), nn.GroupNorm(2, 4), nn.SiLU(), nn.Conv2d(4, 2, 1)
        stock = nn.Sequential(*layers).to(DEVICE, memory_format=torch.channels_last)
        network, _ = rewritten(copy.deepcopy(stock))
        x = random(2, 2, 3, 3, channels_last=True)
        with torch.autocast(DEVICE, torch.bfloat16), counted() as calls:
            assert_close(step(network, x), step(stock, x), rtol=0.05, atol=0.1)
        self.assertIn("groupnorm_bwd", calls)

    def test_a_norms_input_may_be_overwritten(self):
        def residual(x):
            x = x.transpose(2, 3) * 2  # PyTorch's group norm copies a tensor with these strides.
            x += functional.group_norm(x, 2)
            return x

        network, _ = rewritten(Lambda(residual))
        x = random(2, 4, 3, 2)
        with counted() as calls:
            assert_close(step(network, x), step(Lambda(residual), x), **CLOSE)
        self.assertIn("groupnorm_bwd", calls)

    def test_upsampling(self):
        for lengths, options, is_rewritten in (
            ((3, 2), {"scale_factor": 2}, True),
            ((3, 2), {"size": (12, 2), "mode": "bilinear"}, True),
            ((1, 3), {"size": (5, 24), "mode": "bilinear", "align_corners": False}, True),
            ((3, 2), {"scale_factor": 2.1, "mode": "bilinear"}, False),
            ((3, 2), {"scale_factor": 2, "mode": "bilinear", "align_corners": True}, False),
            ((3, 2), {"size": (9, 3)}, False),
        ):
            stock = Lambda(functools.partial(functional.interpolate, **options))
            for channels_last in (False, True):
                torch.compiler.reset()
                network, graphs = rewritten(stock)
                x = random(2, 3, *lengths, channels_last=channels_last)
                assert_close(step(network, x), step(stock, x))
                self.assertEqual("factors" in graphs[0].code, is_rewritten, options)

    def test_other_back_ends(self):
        """They see a converted network as they see any other."""
        stock, x = block(), random(3, 2, 6, 6)
        converted = kiln_torch.convert(Lambda(copy.deepcopy(stock)))
        network = torch.compile(converted, backend="aot_eager", fullgraph=True)
        assert_close(step(network, x), step(stock, x), **CLOSE)

    def test_export(self):
        stock, x = block().eval(), random(3, 2, 6, 6)
        network = kiln_torch.convert(copy.deepcopy(stock))
        network[1] = kiln_torch.BatchNorm(network[1], relu=True)
        shapes = ({0: torch.export.Dim("samples", max=64)},)
        program = torch.export.export(network, (x,), dynamic_shapes=shapes)
        self.assertIn("kiln.batch_norm_inference", str(program))
        x = random(5, 2, 6, 6)
        assert_close(program.module()(x), stock(x), **CLOSE)
