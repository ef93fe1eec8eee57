"""Kiln's own operators, and the layers that stand in for PyTorch's."""

import copy
import itertools

import kiln_torch
import torch
from kiln_torch import BatchNorm, Convolution, Pool
from torch import nn
from torch.testing import assert_close

from .support import DEVICE, Test, counted, random

F64 = torch.float64


class Layers(Test):
    def compare(self, stock, make, x, operations, after=lambda y: y, **tolerance):
        for tensor in stock.to(x).state_dict().values():
            if tensor.is_floating_point():
                tensor.uniform_(0.5, 1.5)
        kiln = make(copy.deepcopy(stock))
        x.requires_grad_()
        with counted() as calls:
            actual, expected = kiln(x), after(stock(x))
            assert_close(actual, expected, **tolerance)
            assert_close(kiln.state_dict(), stock.state_dict())
            # The gradient of a sum has strides of 0.
            for dy in (torch.randn_like(actual), x.new_ones(()).expand_as(actual)):
                assert_close(
                    torch.autograd.grad(actual, [x, *kiln.parameters()], dy, retain_graph=True),
                    torch.autograd.grad(expected, [x, *stock.parameters()], dy, retain_graph=True),
                    **tolerance,
                )
        self.assertEqual(set(calls), operations)

    def test_batchnorm(self):
        for training, relu, tracks, affine in itertools.product((False, True), repeat=4):
            layer = nn.BatchNorm2d(4, 0.01, 0.3, affine, tracks).train(training)
            frozen = tracks and not training
            with self.subTest(layer, training=training, relu=relu):
                self.compare(
                    layer,
                    lambda layer, relu=relu: BatchNorm(layer, relu=relu),
                    random(3, 4, 5, 2, dtype=F64, channels_last=relu),
                    {"batchnorm_infer"} if frozen else {"batchnorm_fwd", "batchnorm_bwd"},
                    torch.relu if relu else torch.clone,
                )

    def test_pool(self):
        self.compare(nn.MaxPool2d(3, 2, 1), Pool, random(2, 3, 6, 5), {"pool_fwd", "pool_bwd"})

    def test_convolution(self):
        operations = {"conv_fwd", "conv_bwd_data", "conv_bwd_weight"}
        layer = nn.Conv1d(4, 6, 3, dilation=2, groups=2)
        self.compare(layer, Convolution, random(2, 4, 9), operations, rtol=1e-4, atol=1e-4)

    def test_add_relu_broadcasts(self):
        inputs = random(2, 3, 4).requires_grad_(), random(3, 1, dtype=F64).requires_grad_()
        actual, expected = kiln_torch.add_relu(*inputs), torch.add(*inputs).relu()
        assert_close(actual, expected)
        assert_close(*(torch.autograd.grad(y.square().sum(), inputs) for y in (actual, expected)))

    def test_refusals(self):
        frozen = nn.BatchNorm2d(4)
        frozen.track_running_stats = False
        for message, layer in (("momentum", nn.BatchNorm2d(4, momentum=None)), ("freeze", frozen)):
            with self.subTest(message), self.assertRaisesRegex(ValueError, message):
                BatchNorm(layer)
        with self.assertRaisesRegex(kiln_torch.KilnError, "scale"):
            BatchNorm(nn.BatchNorm1d(4)).to(DEVICE)(random(2, 5))
        with self.assertRaisesRegex(kiln_torch.KilnError, "type"):
            kiln_torch.add_relu(random(2).int(), random(2).int())


class Operators(Test):
    def test_opcheck(self):
        def leaf(*shape, **options):
            return random(*shape, **options).requires_grad_()

        kiln = torch.ops.kiln
        x = leaf(3, 4, 2, 3, channels_last=True)
        parameters, statistics = (leaf(4), leaf(4)), (random(4), random(4).exp())
        saved = [tensor.detach() for tensor in (x.cos(), x, *parameters, *statistics)]
        window, pooled = [2, 2, 2, 2, 0, 0, 1, 1], random(3, 4, 1, 1).abs()
        w, geometry, masks = random(4, 4, 3, 3), [1] * 7, [*saved[2:5], saved[0]]
        for operator, arguments in (
            (kiln.add_relu, (x, leaf(3, 4, 2, 3))),
            (kiln.batch_norm, (x, *parameters, None, *statistics, 0.1, 1e-5, "silu", None)),
            (
                kiln.batch_norm,
                (x, *parameters, leaf(3, 4, 2, 3), *statistics, 0.1, 1e-5, "relu", None),
            ),
            (kiln.batch_norm, (x, *[None] * 5, 0.1, 1e-5, None, None)),
            (kiln.batch_norm_forward, (*saved[1:4], None, *statistics, 0.1, 1e-5, "relu", None)),
            (kiln.batch_norm_backward, (*saved, "relu", None)),
            (kiln.batch_norm_inference, (x, *parameters, *statistics, 1e-5, True)),
            (kiln.normalize, (saved[1], *saved[2:4], saved[0], *statistics, 1e-5, "silu")),
            (kiln.convolve, (saved[1], w, x.shape, geometry, False, True, None, [], True)),
            (
                kiln.convolve,
                (saved[1], w, x.shape, geometry, True, False, "mask_sums", masks, False),
            ),
            (kiln.weight_gradient, (*saved[:2], w.shape, geometry, True, torch.float32)),
            (kiln.cast, ([w, saved[0]], torch.bfloat16)),
            (kiln.norm, (x, *parameters, 2, False, "silu", 1e-5, torch.bfloat16)),
            (kiln.norm, (leaf(3, 4), parameters[0], None, 0, True, None, 1e-5, torch.float32)),
            (kiln.norm_backward, (*saved[:4], random(3, 2), random(3, 2), 2, False, "silu")),
            (kiln.pool, (x, True, window, True, True, True)),
            (kiln.pool, (x, False, window, False, False, False)),
            (kiln.pool_backward, (pooled, pooled.byte(), x.shape, True, window, False, True, True)),
        ):
            with self.subTest(operator):
                torch.library.opcheck(operator.default, arguments)
