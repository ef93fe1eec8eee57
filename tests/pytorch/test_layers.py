"""Each layer against PyTorch's own, then whole networks through the example's checks."""

import copy
import itertools
import unittest
from unittest import mock

import checks
import kiln_torch
import networks
import torch
from kiln_torch import BatchNorm, Convolution, Pool, library
from steps import Step
from torch import nn
from torch.testing import assert_close

DEVICE = kiln_torch.device()


def random(*shape, dtype=torch.float64, channels_last=False):
    x = torch.randn(shape, dtype=dtype, device=DEVICE)
    return x.movedim(1, -1).contiguous().movedim(-1, 1) if channels_last else x


class Seeded(unittest.TestCase):
    def setUp(self):
        torch.manual_seed(0)


class Layers(Seeded):
    def compare(self, stock, make, x, after=lambda y: y, **tolerance):
        stock = stock.to(x.dtype)
        for tensor in stock.state_dict().values():
            if tensor.is_floating_point():
                tensor.uniform_(0.5, 1.5)
        kiln = make(copy.deepcopy(stock).to(DEVICE))
        # Stock runs on the CPU: on a GPU, PyTorch 2.11 gets the gradient of a padded channels-last
        # average wrong (pytorch/pytorch#188344).
        stock_x = x.detach().cpu().requires_grad_()
        x.requires_grad_()
        actual, expected = kiln(x), after(stock(stock_x))
        tolerance["check_device"] = False
        assert_close(actual, expected, **tolerance)
        assert_close(kiln.state_dict(), stock.state_dict(), check_device=False)
        # The gradient of a sum has strides of 0.
        for dy in (torch.randn_like(actual), x.new_ones(()).expand_as(actual)):
            assert_close(
                torch.autograd.grad(actual, [x, *kiln.parameters()], dy, retain_graph=True),
                torch.autograd.grad(
                    expected, [stock_x, *stock.parameters()], dy.cpu(), retain_graph=True
                ),
                **tolerance,
            )

    def test_batchnorm(self):
        shapes = [(nn.BatchNorm1d, (9, 4)), (nn.BatchNorm2d, (3, 4, 5, 2))]
        for (kind, shape), *choices in itertools.product(shapes, *[(False, True)] * 3):
            training, relu, tracks = choices
            with self.subTest(shape=shape, training=training, relu=relu, tracks=tracks):
                self.compare(
                    kind(4, eps=0.01, momentum=0.3, track_running_stats=tracks).train(training),
                    lambda layer, relu=relu: BatchNorm(layer, relu=relu),
                    random(*shape, channels_last=relu),
                    torch.relu if relu else torch.clone,
                )

    def test_pooling(self):
        cases = [
            (nn.MaxPool1d(3, 2, 1, dilation=2), (2, 3, 11)),
            (nn.MaxPool2d((3, 2), 2, (1, 0), ceil_mode=True), (2, 4, 8, 7)),
            (nn.MaxPool3d(2), (1, 2, 4, 5, 4)),
            (nn.AvgPool1d(3, 1, 1), (2, 3, 6)),
            (nn.AvgPool2d(3, 2, 1, count_include_pad=False), (2, 4, 7, 6)),
            (nn.AdaptiveAvgPool2d((1, 1)), (2, 4, 3, 5)),
            (nn.AdaptiveMaxPool2d(1), (2, 4, 17, 19)),  # Too many cells for indices of one byte.
        ]
        for (layer, shape), channels_last in itertools.product(cases, (False, True)):
            with self.subTest(layer, channels_last=channels_last):
                self.compare(layer, Pool, random(*shape, channels_last=channels_last))

    def test_convolution(self):
        cases = [
            (nn.Conv1d(4, 6, 3, dilation=2, groups=2), (2, 4, 9)),
            (nn.Conv2d(3, 4, (3, 2), (2, 1), (1, 0), bias=False), (2, 3, 8, 5)),
        ]
        for layer, shape in cases:
            with self.subTest(layer):
                x = random(*shape, dtype=torch.float32)
                self.compare(layer, Convolution, x, rtol=1e-4, atol=1e-4)

    def test_add_relu_broadcasts(self):
        inputs = random(2, 3, 4).requires_grad_(), random(3, 1).requires_grad_()
        actual, expected = kiln_torch.add_relu(*inputs), torch.add(*inputs).relu()
        assert_close(actual, expected)
        assert_close(*(torch.autograd.grad(y.square().sum(), inputs) for y in (actual, expected)))

    def test_plans_are_reused(self):
        layer = Pool(nn.AvgPool1d(2))
        with mock.patch.object(library, "call", wraps=library.call) as call:
            for length in (30, 32, 30, 32):
                layer(random(1, 1, length))
        self.assertEqual([made.args[0] for made in call.call_args_list].count("pool_fwd_plan"), 2)

    def test_refusals(self):
        frozen = nn.BatchNorm2d(4)
        frozen.track_running_stats = False
        for message, layer in (
            ("affine", nn.BatchNorm2d(4, affine=False)),
            ("momentum", nn.BatchNorm2d(4, momentum=None)),
            ("freeze", frozen),
            ("output_size", nn.AdaptiveAvgPool2d(2)),
            ("return_indices", nn.MaxPool2d(2, return_indices=True)),
            ("padding", nn.Conv2d(1, 1, 3, padding="same")),
        ):
            with self.subTest(message), self.assertRaisesRegex(ValueError, message):
                kiln_torch.convert(nn.Sequential(layer))
        layer = BatchNorm(nn.BatchNorm1d(4)).to(DEVICE, torch.float64)
        with self.assertRaisesRegex(kiln_torch.KilnError, "scale"):
            layer(random(2, 5))
        with self.assertRaisesRegex(ValueError, "meta"):
            layer(random(2, 4).to("meta"))


class Branching(nn.Module):
    """None of these ReLUs may be folded into what comes before it."""

    def __init__(self):
        super().__init__()
        self.twice, self.read_again = nn.BatchNorm1d(4), nn.BatchNorm1d(4)

    def forward(self, x):
        y = self.read_again(x)
        total = torch.relu(self.twice(x)) + self.twice(-x)
        return torch.relu(y) * y * torch.relu(total) * total * torch.relu(x + 1)


class Networks(Seeded):
    def setUp(self):
        super().setUp()
        self.stock = networks.Video(width=8).to(DEVICE, memory_format=torch.channels_last_3d)
        self.kiln = kiln_torch.convert(self.stock)
        self.batches = networks.make_batches((4, 3, 4, 16, 16), 2, DEVICE)

    def assert_passes(self, verdict):
        self.assertTrue(verdict.passed, verdict.summary)

    def test_conversion(self):
        assert_close(self.kiln.state_dict(), self.stock.state_dict())
        self.assertNotRegex(self.kiln.code, r"torch\.relu")
        folded = [layer.relu for layer in self.kiln.modules() if isinstance(layer, BatchNorm)]
        self.assertEqual(folded, [True, True, False, True])
        stock, x = Branching().to(DEVICE, torch.float64), random(8, 4)
        assert_close(kiln_torch.convert(stock)(x), stock(x))

    def test_the_network_trains(self):
        batch = self.batches[0]
        self.assert_passes(checks.check_calls(self.stock, self.kiln, batch))
        self.assert_passes(checks.check_layers(self.stock, self.kiln, batch))
        self.assert_passes(checks.check_gradients(self.stock, self.kiln, self.batches))
        steps = Step(self.stock, batch), Step(self.kiln, batch)
        self.assert_passes(checks.check_training(*steps, count=8))

    def test_the_checks_can_fail(self):
        batch = self.batches[0]
        self.assertFalse(checks.check_calls(self.stock, self.stock, batch).passed)
        with self.scaled_weight_gradients(1.01):
            self.assertFalse(checks.check_layers(self.stock, self.kiln, batch).passed)
        with self.scaled_weight_gradients(1.3):
            self.assertFalse(checks.check_gradients(self.stock, self.kiln, [batch]).passed)
        with self.scaled_weight_gradients(0):
            steps = Step(self.stock, batch), Step(self.kiln, batch)
            self.assertFalse(checks.check_training(*steps, count=8).passed)

    def scaled_weight_gradients(self, factor):
        run = library.Operation.run

        def faulty(operation, operands, *arguments, **settings):
            run(operation, operands, *arguments, **settings)
            if "dw" in operands:
                operands["dw"].mul_(factor)

        return mock.patch.object(library.Operation, "run", faulty)
