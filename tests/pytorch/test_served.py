"""PyTorch's operators on Kiln: the values of f64 on the CPU, in PyTorch's own types and layouts."""

import copy
import itertools
import random as choices

import kiln_torch
import torch
from kiln_torch import native
from torch import nn
from torch.nn import functional
from torch.testing import assert_close

from .support import DEVICE, Lambda, Test, counted, random

# Of a result's largest value.
TOLERANCES = {torch.float64: 1e-12, torch.float32: 1e-5, torch.float16: 4e-3, torch.bfloat16: 3e-2}
CONVOLUTION = {"conv_fwd", "conv_bwd_data", "conv_bwd_weight"}
BATCHNORM = {"batchnorm_fwd", "batchnorm_bwd"}
GROUP_NORM = {"groupnorm_fwd", "groupnorm_bwd"}
LAYER_NORM = {"layernorm_fwd", "layernorm_bwd"}
POOLING = {"pool_fwd", "pool_bwd"}


def results(layer, x):
    """The outputs, the state afterwards, and the gradients for a dense dy and for a sum's."""
    x = x.detach().requires_grad_()
    y, *others = y if isinstance(y := layer(x), tuple) else (y,)
    found = {"y": y.detach(), **dict(enumerate(others)), **layer.state_dict()}
    dense = (torch.arange(y.numel()) * 7 % 11 - 5).reshape(y.shape).to(y)
    inputs = {"x": x, **dict(layer.named_parameters())}
    for kind, dy in (("dense", dense), ("sum", y.new_ones(()).expand_as(y))):
        gradients = torch.autograd.grad(y, list(inputs.values()), dy, retain_graph=True)
        found |= {f"d{name} {kind}": value for name, value in zip(inputs, gradients, strict=True)}
    return found


def layout(tensor):
    return [stride for stride, n in zip(tensor.stride(), tensor.shape, strict=True) if n > 1]


class Comparing(Test):
    def compare(self, stock, x, operations):
        """`operations` are those that must run on Kiln."""
        for tensor in stock.to(DEVICE).state_dict().values():
            if tensor.is_floating_point():
                tensor.uniform_(0.5, 1.5)
        with counted() as calls:
            actual = results(kiln_torch.convert(copy.deepcopy(stock)), x)
        self.assertEqual(set(calls), set(operations), kiln_torch.report())
        # Not stock's values on a GPU: PyTorch 2.11 gets the gradient of a padded channels-last
        # average wrong there (pytorch/pytorch#188344).
        exact = results(copy.deepcopy(stock).to("cpu", torch.float64), x.to("cpu", torch.float64))
        for name, theirs in results(stock, x).items():
            ours, largest = actual[name], exact[name].abs().max().item() if theirs.numel() else 0
            self.assertEqual(ours.dtype, theirs.dtype, name)
            if name in ("y", 0):
                self.assertEqual(layout(ours), layout(theirs), name)
            most = TOLERANCES[x.dtype] * max(largest, 10) if theirs.is_floating_point() else 0
            assert_close({name: ours.to(exact[name])}, {name: exact[name]}, rtol=0, atol=most)

    def compare_errors(self, stock, *inputs):
        with self.assertRaises(Exception) as theirs:
            stock.to(DEVICE)(*inputs)
        with self.assertRaises(type(theirs.exception)) as ours:
            kiln_torch.convert(stock)(*inputs)
        self.assertEqual(str(ours.exception), str(theirs.exception))


class Layouts(Test):
    def test_large_changes_of_layout(self):
        def change(x):
            last = x.contiguous(memory_format=torch.channels_last)
            return last, last.contiguous(), x[:1].clone(memory_format=torch.channels_last)

        x = random(2, 16, 64, 32)
        with counted() as calls:
            results = kiln_torch.convert(Lambda(change))(x)
            assert_close(results, change(x), rtol=0, atol=0, check_stride=True)
        self.assertEqual(calls, {"elementwise": 2})


class Convolutions(Comparing):
    def test_random_layers(self):
        pick = choices.Random(0).choice
        for _ in range(24):
            axes, groups, transposed = pick((1, 2, 2, 3)), pick((1, 2)), pick((False, True))
            dtype = pick((torch.float32, torch.bfloat16))
            stride = [pick((1, 2, 3)) for _ in range(axes)]
            extra = {"output_padding": [pick(range(s)) for s in stride]} if transposed else {}
            layer = getattr(nn, f"Conv{'Transpose' * transposed}{axes}d")(
                *(pick((2, 4)), pick((2, 6)), [pick((1, 2, 3)) for _ in range(axes)], stride),
                padding=pick((0, 1)),
                dilation=pick((1, 2)),
                groups=groups,
                bias=pick((False, True)),
                dtype=dtype,
                **extra,
            )
            if axes > 1 and pick((False, True)):
                layer.to(memory_format=(torch.channels_last, torch.channels_last_3d)[axes - 2])
            shape = 2, layer.in_channels, *[5] * axes
            x = random(*shape, dtype=dtype, channels_last=pick((False, True)))
            with self.subTest(layer, dtype=dtype, x=x.stride(), w=layer.weight.stride()):
                self.compare(layer, x, CONVOLUTION)

    def test_paddings_and_no_batch(self):
        self.compare(nn.Conv2d(2, 3, 3, padding="same"), random(2, 2, 4, 5), CONVOLUTION)
        self.compare(nn.Conv1d(2, 3, 3, 1, 2, padding_mode="reflect"), random(2, 2, 6), CONVOLUTION)
        self.compare(nn.Conv2d(2, 3, 1), random(2, 4, 5), CONVOLUTION)

    def test_what_is_left_to_pytorch(self):
        self.compare(nn.Conv1d(2, 3, 3).double(), random(2, 2, 5, dtype=torch.float64), ())
        self.assert_left_to_pytorch("conv_fwd", "f64")
        self.compare(nn.Conv1d(2, 3, 3), random(0, 2, 5), ())
        self.assert_left_to_pytorch("conv_bwd", "empty")
        self.compare(nn.ConvTranspose1d(2, 3, 3, output_padding=1, dilation=2), random(2, 2, 5), ())
        layer = nn.Conv1d(2, 3, 3, dtype=torch.complex64, device=DEVICE)
        x = random(2, 2, 5, dtype=torch.complex64)
        assert_close(layer(x), kiln_torch.convert(layer)(x))

    def test_general_instances_are_left_to_pytorch(self):
        native.run_slow_instances(False)
        self.addCleanup(native.run_slow_instances, True)
        layer = kiln_torch.convert(nn.MaxPool2d(2, 1, dilation=2))  # No tuned gradient dilates.
        x = random(1, 2, 7, 7, dtype=torch.float64).requires_grad_()
        (dx,) = torch.autograd.grad(layer(x).sum(), x)
        self.assert_left_to_pytorch("pool_bwd", "general")
        assert_close(dx, torch.autograd.grad(functional.max_pool2d(x, 2, 1, 0, 2).sum(), x)[0])

    def test_errors(self):
        self.compare_errors(nn.Conv2d(2, 3, 3), random(1, 3, 5, 5))
        self.compare_errors(nn.Conv2d(2, 3, 3), random(1, 2, 2, 5))
        self.compare_errors(nn.Conv2d(2, 3, 3), random(1, 2, 5, 5, dtype=torch.float16))
        self.compare_errors(nn.Conv2d(2, 3, 3, stride=0), random(1, 2, 5, 5))
        self.compare_errors(nn.Conv2d(2, 3, 3, padding=-1), random(1, 2, 7, 7))
        self.compare_errors(nn.ConvTranspose1d(2, 3, 3, output_padding=1), random(1, 2, 5))
        self.compare_errors(nn.ConvTranspose1d(2, 3, 1, padding=3), random(1, 2, 5))


class Batchnorms(Comparing):
    def test_modes(self):
        for training, affine, tracks, last in itertools.product((False, True), repeat=4):
            layer = nn.BatchNorm2d(4, 0.01, 0.3, affine, tracks).train(training)
            with self.subTest(layer, training=training, channels_last=last):
                operations = BATCHNORM if training or not tracks else {"batchnorm_infer"}
                self.compare(layer, random(3, 4, 5, 2, channels_last=last), operations)

    def test_ranks_and_types(self):
        bf16, f16, f64 = torch.bfloat16, torch.float16, torch.float64
        for layer, x in (
            (nn.BatchNorm1d(4, momentum=None), random(9, 4)),
            (nn.BatchNorm1d(4).double(), random(3, 4, 5, dtype=f64, channels_last=True)),
            (nn.BatchNorm2d(4), random(3, 4, 2, 6)[..., ::2]),
            (nn.BatchNorm2d(4), random(3, 4, 2, 3).transpose(2, 3)),
            (nn.BatchNorm2d(4), random(3, 4, 2, 3, dtype=f16, channels_last=True)),
            (nn.BatchNorm2d(4).to(bf16), random(3, 4, 2, 3, dtype=bf16)),
            (nn.BatchNorm3d(4), random(2, 4, 2, 3, 2, dtype=bf16, channels_last=True)),
            (nn.InstanceNorm2d(3), random(2, 3, 4, 3, channels_last=True)),
            (nn.InstanceNorm1d(3, affine=True, track_running_stats=True), random(2, 3, 9)),
        ):
            with self.subTest(layer, dtype=x.dtype, strides=x.stride()):
                self.compare(layer, x, BATCHNORM)

    def test_the_report_gives_reasons(self):
        self.compare(nn.BatchNorm1d(4).eval(), random(3, 4), {"batchnorm_infer"})
        self.assert_left_to_pytorch("batchnorm_bwd", "frozen")
        self.compare(nn.BatchNorm1d(4, momentum=1.5), random(9, 4), {"batchnorm_bwd"})
        self.assert_left_to_pytorch("batchnorm_fwd", "momentum")

    def test_errors(self):
        self.compare_errors(nn.BatchNorm1d(4), random(3, 5))
        self.compare_errors(nn.BatchNorm1d(4), random(1, 4))
        self.compare_errors(nn.BatchNorm1d(4), random(3, 4, dtype=torch.float64))


class Norms(Comparing):
    def test_group_norm(self):
        for affine, last, dtype in itertools.product(*[(False, True)] * 2, TOLERANCES):
            with self.subTest(affine=affine, channels_last=last, dtype=dtype):
                x = random(2, 6, 3, 4, dtype=dtype, channels_last=last)
                self.compare(nn.GroupNorm(2, 6, 0.01, affine, dtype=dtype), x, GROUP_NORM)
        self.compare(nn.GroupNorm(2, 6), random(4, 6), GROUP_NORM)

    def test_layer_norm(self):
        for layer, x in (
            (nn.LayerNorm(5, 0.01), random(2, 3, 5, channels_last=True)),
            (nn.LayerNorm((3, 5), bias=False), random(2, 1, 2, 2, 3, 5)),
            (nn.LayerNorm(7, elementwise_affine=False), random(7)),
            (nn.LayerNorm(8).bfloat16(), random(3, 8, dtype=torch.bfloat16)),
            (nn.LayerNorm(8).double(), random(3, 8, dtype=torch.float64)),
        ):
            with self.subTest(layer, dtype=x.dtype):
                self.compare(layer, x, LAYER_NORM)

    def test_rms_norm(self):
        """On the CPU, PyTorch has an operator for it only in inference mode."""
        operations = LAYER_NORM if DEVICE == "cuda" else ()
        self.compare(nn.RMSNorm((3, 5), 0.01), random(2, 3, 5), operations)
        for dtype in (torch.float32, torch.bfloat16):
            layer = nn.RMSNorm(8, device=DEVICE, dtype=dtype)
            x = random(3, 8, dtype=dtype) * 3e-4  # small enough for the default epsilon to show
            with torch.inference_mode(), counted() as calls:
                assert_close(layer(x), kiln_torch.convert(layer)(x))
            self.assertEqual(calls, {"layernorm_fwd": 1})

    def test_errors(self):
        self.compare_errors(nn.GroupNorm(2, 4), random(2, 6, 3))
        self.compare_errors(nn.GroupNorm(2, 4), random(2, 4, 3, dtype=torch.float64))
        self.compare_errors(nn.LayerNorm(4), random(2, 5))
        self.compare_errors(nn.LayerNorm(4).half(), random(2, 4))


class Poolings(Comparing):
    def test_layers(self):
        cases = [
            (nn.MaxPool1d(3, 2, 1, dilation=2), (2, 3, 11)),
            (nn.MaxPool2d((3, 2), 2, (1, 0), ceil_mode=True, return_indices=True), (2, 4, 8, 7)),
            (nn.MaxPool3d(2, return_indices=True), (1, 2, 4, 5, 4)),
            (nn.AvgPool1d(3, 1, 1), (2, 3, 6)),
            (nn.AvgPool2d(3, 2, 1, count_include_pad=False), (2, 4, 7, 6)),
            (nn.AvgPool2d(3, 2, 1, ceil_mode=True), (2, 4, 6, 5)),
            (nn.AvgPool3d(2, 1), (2, 2, 3, 3, 3)),
            (nn.AdaptiveMaxPool2d(1, return_indices=True), (2, 4, 5, 3)),
            (nn.AdaptiveMaxPool3d((1, 2, 2)), (2, 2, 3, 4, 2)),
            (nn.AdaptiveAvgPool2d((2, None)), (2, 4, 6, 3)),
            (nn.AdaptiveAvgPool3d((1, 2, 2)), (2, 2, 3, 4, 2)),
        ]
        for (layer, shape), last in itertools.product(cases, (False, True)):
            with self.subTest(layer, channels_last=last):
                self.compare(layer, random(*shape, channels_last=last), POOLING)

    def test_global_averages(self):
        for last in (False, True):
            x = random(2, 4, 3, 5, channels_last=last)
            self.compare(nn.AdaptiveAvgPool2d(1), x, {"pool_fwd"})
            self.compare(Lambda(lambda x: x.mean((-1, 2))), x, {"pool_fwd"})
            self.compare(Lambda(lambda x: x.mean((1, 2))), x, ())

    def test_what_is_left_to_pytorch(self):
        for layer, x, reason in (
            (nn.AvgPool2d(2, divisor_override=3), random(1, 2, 4, 4), "divisor_override"),
            (nn.AdaptiveAvgPool2d(2), random(1, 2, 5, 4), "unequal"),
            (nn.MaxPool2d(2), random(2, 4, 4), "batch"),
        ):
            self.compare(layer, x, ())
            self.assert_left_to_pytorch("pool_fwd", reason)

    def test_errors(self):
        self.compare_errors(nn.MaxPool2d(3, 1, 2), random(1, 2, 5, 5))
        self.compare_errors(nn.MaxPool2d(3, 0), random(1, 2, 5, 5))
        self.compare_errors(nn.MaxPool2d(3, dilation=0), random(1, 2, 5, 5))
        self.compare_errors(nn.MaxPool2d((2, 2, 2)), random(1, 2, 5, 5))
        self.compare_errors(nn.AvgPool2d(4), random(1, 2, 3, 5))
        self.compare_errors(nn.AvgPool3d(3, 1, 1), random(1, 2, 2, 3, 3))
        self.compare_errors(nn.AdaptiveAvgPool2d(1), random(1, 2, 3, 3).long())


class Plans(Test):
    def test_they_are_reused_and_bounded(self):
        """Refusals are kept like plans, and take no time to run."""
        layer = kiln_torch.convert(nn.Conv1d(1, 1, 1, device=DEVICE, dtype=torch.float64))
        x = random(1, 1, 1, dtype=torch.float64)
        before = native.plan_counts()[1]
        for stride in range(1, 2201):
            layer(x.as_strided(x.shape, (stride, 1, 1)))
            layer(x)
        self.assertEqual(native.plan_counts(), (2048, before + 2200))
