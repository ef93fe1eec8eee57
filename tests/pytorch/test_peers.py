"""The peers of bench/peers compute what their lines say. They run on the CPU here."""

import unittest
from pathlib import Path

import torch
from torch.nn import functional

from bench.peers.errors import ProblemError
from bench.peers.operations import peers_for
from bench.peers.suite import read_suite

SUITES = Path(__file__).resolve().parents[2] / "bench/suites"
LAYER = "--layout nhwc --shape 2,4,8,7 --filters 6 --window 3,2 --stride 2,1 --pad 1,0 --groups 2"


def convolve(x, w):
    return functional.conv2d(x, w, stride=(2, 1), padding=(1, 0), groups=2)


def gradients(function, dy, *inputs):
    leaves = [tensor.clone().requires_grad_() for tensor in inputs]
    return torch.autograd.grad(function(*leaves), leaves, dy)


class Peers(unittest.TestCase):
    def setUp(self):
        torch.manual_seed(1)

    def expect(self, line, names, definition):
        """`definition` takes the peer's own inputs, and gives its leading outputs."""
        peers = peers_for(line)
        for name in names:
            with self.subTest(line=line, peer=name):
                inputs = [operand.empty("cpu").normal_() for operand in peers[name].inputs]
                before = [tensor.clone() for tensor in inputs]
                outputs, expected = peers[name].call(*inputs), definition(*before)
                self.assert_close(outputs[: len(expected)], expected)
                self.assert_close(inputs, before)
                if "nhwc" in line:
                    self.assertTrue(outputs[0].is_contiguous(memory_format=torch.channels_last))

    def assert_close(self, got, expected):
        torch.testing.assert_close(list(got), list(expected), atol=1e-4, rtol=1e-4)

    def test_every_line_of_the_suites_has_a_peer(self):
        for path in SUITES.glob("*.txt"):
            for line in read_suite(path):
                with self.subTest(line.problem):
                    peers = peers_for(line.problem).values()
                    self.assertEqual({peer.allows_tf32 for peer in peers}, {"tf32" in line.problem})

    def test_convolution(self):
        self.expect(f"conv-fwd {LAYER}", ["cudnn"], lambda x, w: [convolve(x, w)])
        self.expect(
            f"conv-bwd-data {LAYER}", ["cudnn"], lambda dy, w, x: gradients(convolve, dy, x, w)[:1]
        )
        self.expect(
            f"conv-bwd-weight {LAYER}",
            ["cudnn"],
            lambda x, dy, w: gradients(convolve, dy, x, w)[1:],
        )

    def test_fused_convolution(self):
        def with_statistics(x, w, scale, shift):
            y = convolve((x * scale + shift).relu(), w)
            return y, y.mean((0, 2, 3)), y.var((0, 2, 3), correction=0)

        residual = f"conv-fwd {LAYER} --after bias_add_relu --per-channel bias"
        self.assertIn("cudnn", peers_for(residual))
        self.expect(
            residual, ["eager", "compile"], lambda x, w, b, r: [(convolve(x, w) + b + r).relu()]
        )
        self.expect(
            f"conv-fwd {LAYER} --before affine_relu --per-channel scale,shift --statistics",
            ["eager", "compile"],
            with_statistics,
        )
        self.expect(
            f"conv-bwd-data {LAYER} --before w=silu --after add",
            ["eager", "compile"],
            lambda dy, w, x, b: [gradients(convolve, dy, x, functional.silu(w))[0] + b],
        )

    def test_norms(self):
        for line, norm in {
            "groupnorm-{} --layout nhwc --shape 2,6,3,4 --groups 2": lambda x, *parameters: (
                functional.group_norm(x, 2, *parameters)
            ),
            "layernorm-{} --shape 2,3,8 --reduce-dims 1,2": lambda x, *parameters: (
                functional.layer_norm(x, (3, 8), *parameters)
            ),
            "layernorm-{} --shape 5,8 --rms": lambda x, scale: functional.rms_norm(
                x, (8,), scale, 1e-5
            ),
        }.items():
            with self.subTest(line):
                self.check_norm(f"{line} --activation silu", norm)

    def check_norm(self, line, norm):
        def layer(*inputs):
            return functional.silu(norm(*inputs))

        self.expect(line.format("fwd"), ["eager", "compile"], lambda *inputs: [layer(*inputs)])
        forward = peers_for(line.format("fwd"))["compile"]
        x, scale, *bias = (operand.empty("cpu").normal_() for operand in forward.inputs)
        y, *statistics = forward.call(x, scale, *bias)
        dy = torch.randn_like(y)
        for name, peer in peers_for(line.format("bwd")).items():
            last = [norm(x, scale, *bias)] if name == "eager" else bias
            inputs = [dy, x, scale, *statistics, *last]
            self.assertEqual([t.shape for t in inputs], [operand.shape for operand in peer.inputs])
            with OnTheCpu():
                self.assert_close(peer.call(*inputs), gradients(layer, dy, x, scale, *bias))

    def test_refusals(self):
        for line, words in {
            f"conv-fwd {LAYER} --after mine": "--after mine",
            f"conv-fwd {LAYER} --before dy=relu": "no input dy",
            f"conv-fwd {LAYER} --after bias --per-channel gain": "gain",
            "groupnorm-fwd --shape 2,6 --groups 4": "must divide",
            "layernorm-fwd --shape 2,6,3 --reduce-dims 1": "last axes",
        }.items():
            with self.subTest(line), self.assertRaisesRegex(ProblemError, words):
                peers_for(line)


class OnTheCpu(torch.utils._python_dispatch.TorchDispatchMode):
    """RMS norm's gradient has a kernel only for GPUs, and here runs as its decomposition."""

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        if function is torch.ops.aten._fused_rms_norm_backward.default:
            function = torch._decomp.decomposition_table[function]
        return function(*args, **(kwargs or {}))
