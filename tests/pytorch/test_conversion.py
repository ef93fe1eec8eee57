"""convert() changes neither what a network computes nor how it is handled."""

import copy
import io
import pickle
import threading
import warnings

import kiln_torch
import torch
from kiln_torch import convert
from torch import nn
from torch.nn import functional
from torch.nn.utils import parametrizations
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint

from .support import DEVICE, Lambda, Test, counted, random

CLOSE = {"rtol": 1e-4, "atol": 1e-4}
FORWARD = {"conv_fwd": 1, "batchnorm_fwd": 1, "pool_fwd": 1}
BACKWARD = {"conv_bwd_data": 1, "conv_bwd_weight": 1, "batchnorm_bwd": 1, "pool_bwd": 1}


class ActivatedNorm(nn.BatchNorm2d):
    def forward(self, x):
        return torch.tanh(super().forward(x))


class Network(nn.Module):
    """It has a subclass, a functional call, dropout, and a branch on its input's values."""

    def __init__(self):
        super().__init__()
        self.convolution, self.norm = nn.Conv2d(2, 3, 3, bias=False), ActivatedNorm(3)

    def forward(self, x):
        y = functional.avg_pool2d(self.norm(self.convolution(x)), 2)
        y = functional.dropout(y, 0.5, self.training)
        return y if x.sum() > 0 else -y


def step(network, x):
    torch.manual_seed(1)
    x = x.detach().requires_grad_()
    y = network(x)
    gradients = torch.autograd.grad(y.square().sum(), [x, *network.parameters()])
    return y, gradients, network.state_dict()


class Conversion(Test):
    def setUp(self):
        super().setUp()
        self.stock, self.x = Network().to(DEVICE), random(3, 2, 6, 6)
        self.kiln = convert(copy.deepcopy(self.stock))

    def assert_steps_alike(self, kiln, stock, calls=FORWARD | BACKWARD):
        with counted() as made:
            assert_close(step(kiln, self.x), step(stock, self.x), **CLOSE)
        self.assertEqual(made, calls, kiln_torch.report())

    def test_it_is_the_same_network(self):
        before = [*self.stock.modules(), *self.stock.parameters(), *self.stock.buffers()]
        types, text, keys = list(map(type, before)), repr(self.stock), list(self.stock.state_dict())
        optimizer = torch.optim.SGD(self.stock.parameters(), 0.1)
        network = convert(convert(self.stock))
        after = [*network.modules(), *network.parameters(), *network.buffers()]
        self.assertEqual(list(map(id, after)), list(map(id, before)))
        self.assertEqual(list(map(type, after)), types)
        self.assertEqual((repr(network), list(network.state_dict())), (text, keys))
        network(self.x).square().sum().backward()
        expected = (network.norm.weight - 0.1 * network.norm.weight.grad).detach()
        optimizer.step()
        assert_close(network.norm.weight, expected)
        with self.assertRaisesRegex(TypeError, "function"):
            convert(step)

    def test_control_flow_and_eval(self):
        for _ in range(2):
            self.x = -self.x
            self.assert_steps_alike(self.kiln, self.stock)
        calls = {"conv_fwd": 1, "batchnorm_infer": 1, "pool_fwd": 1}
        for mode in (torch.no_grad, torch.inference_mode):
            with mode(), counted() as made:
                assert_close(self.kiln.eval()(self.x), self.stock.eval()(self.x), **CLOSE)
            self.assertEqual(made, calls)

    def test_hooks(self):
        for network in (self.stock, kiln := copy.deepcopy(self.stock)):
            network.convolution.register_forward_pre_hook(lambda _, x: x[0] + 1)
            network.norm.register_full_backward_hook(lambda _, dx, dy: (3 * dx[0],))
        convert(kiln)
        for network in (self.stock, kiln):
            network.norm.register_forward_hook(lambda _, x, y: 2 * y)
        self.assert_steps_alike(kiln, self.stock)

    def test_parametrizations(self):
        for wrap in (nn.utils.spectral_norm, parametrizations.weight_norm):
            networks = [copy.deepcopy(self.stock) for _ in range(3)]
            convert(networks[1])
            for network in networks:
                torch.manual_seed(2)
                wrap(network.convolution)
            convert(networks[2])
            state = copy.deepcopy(networks[0].state_dict())
            for kiln in networks[1:]:
                networks[0].load_state_dict(state)
                self.assert_steps_alike(kiln, networks[0])

    def test_checkpoints(self):
        """Even a bare function is Kiln's when the backward pass repeats it."""

        def block(x):
            x = functional.conv2d(x, weight)
            return functional.max_pool2d(
                functional.batch_norm(x, None, None, training=True), 2
            ).sin()

        weight = random(3, 2, 3, 3)
        for reentrant in (False, True):
            network = Lambda(lambda x, kind=reentrant: checkpoint(block, x, use_reentrant=kind))
            inputs = [self.x.clone().requires_grad_() for _ in range(2)]
            with self.subTest(reentrant=reentrant), counted() as calls:
                network(inputs[0]).sum().backward()
                convert(network)(inputs[1]).sum().backward()
            assert_close(inputs[1].grad, inputs[0].grad, **CLOSE)
            self.assertEqual([calls[name] for name in ("batchnorm_fwd", "batchnorm_bwd")], [2, 1])

    def test_copies(self):
        file = io.BytesIO()
        torch.save(self.kiln, file)
        file.seek(0)
        for twin in (copy.deepcopy(self.kiln), torch.load(file, weights_only=False)):
            self.assert_steps_alike(twin, copy.deepcopy(self.stock))
        self.assertEqual(self.kiln.norm.num_batches_tracked, 0)
        self.assertNotIn(b"kiln_torch", pickle.dumps(self.kiln))  # It loads where Kiln is absent.

    def test_parts_and_later_layers(self):
        with counted() as calls:
            self.kiln.convolution(self.x)
            self.kiln.norm = nn.BatchNorm2d(3, device=DEVICE)
            self.kiln(self.x)
        self.assertEqual(calls, FORWARD | {"conv_fwd": 2})

    def test_other_networks_stay_pytorchs(self):
        for order in ((self.stock, self.kiln, self.stock), (self.kiln, self.stock)):
            with counted() as calls:
                x = self.x.clone().requires_grad_()
                sum(network(x).sum() for network in order).backward()
            self.assertEqual(calls, FORWARD | BACKWARD)

    def test_other_threads_stay_pytorchs(self):
        def run_stock_meanwhile():
            thread = threading.Thread(target=step, args=(self.stock, self.x))
            thread.start()
            thread.join()

        convert(Lambda(run_stock_meanwhile))()
        self.assertEqual(kiln_torch.report(), [])

    def test_an_interruption_leaves_nothing_behind(self):
        def interrupt():
            raise KeyboardInterrupt

        with self.assertRaises(KeyboardInterrupt):
            convert(Lambda(interrupt))()
        step(self.stock, self.x)
        self.assertEqual(kiln_torch.report(), [])

    def test_second_derivatives(self):
        def penalty_gradients(network):
            torch.manual_seed(1)
            x = self.x.clone().requires_grad_()
            (dx,) = torch.autograd.grad(network(x).square().sum(), x, create_graph=True)
            return torch.autograd.grad(dx.square().sum(), list(network.parameters()))

        assert_close(
            penalty_gradients(self.kiln), penalty_gradients(self.stock), rtol=1e-3, atol=1e-3
        )

    def test_transforms(self):
        def results(network):
            layers = nn.Sequential(network.convolution, network.norm).eval()
            each = torch.func.vmap(torch.func.grad(lambda x: layers(x[None]).sum()))(self.x)
            return each, torch.func.jvp(layers, (self.x,), (self.x.cos(),))

        with counted() as calls:
            assert_close(results(self.kiln), results(self.stock), **CLOSE)
        self.assertIn("conv_bwd_data", calls)

    def test_autocast(self):
        with torch.autocast(DEVICE, torch.bfloat16):
            self.assertEqual(self.kiln(self.x).dtype, self.stock(self.x).dtype)
            ours, theirs = step(self.kiln, self.x), step(self.stock, self.x)
        assert_close(ours, theirs, rtol=0.05, atol=0.2)

    def test_tracers(self):
        layers = convert(nn.Sequential(nn.Conv2d(2, 3, 3), nn.BatchNorm2d(3))).to(DEVICE).eval()
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)
            traced = torch.jit.script(layers), torch.jit.trace(layers, self.x)
        for network in (*traced, torch.fx.symbolic_trace(layers)):
            assert_close(network(self.x), layers(self.x), **CLOSE)
        self.assertEqual(layers.to("meta")(self.x.to("meta")).shape, (3, 3, 4, 4))

    def test_the_report(self):
        self.assertIn("No converted network", str(kiln_torch.report()))
        before = kiln_torch.runs.copy()
        for _ in range(2):
            step(self.kiln.eval(), self.x)
        self.assertEqual((kiln_torch.runs - before)["batchnorm_infer_run"], 2)
        text = str(kiln_torch.report(reset=True))
        self.assertRegex(text, r"conv_fwd +Kiln +2 +conv_fwd_\w+ +Float \[3, 2, 6, 6\]")
        self.assertRegex(text, r"batchnorm_bwd +PyTorch +2 +the statistics are frozen")
        self.assertEqual(kiln_torch.report(), [])
