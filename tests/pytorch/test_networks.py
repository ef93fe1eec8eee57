"""A whole network through the example's checks."""

import copy

import checks
import kiln_torch
import networks
import torch
from steps import Step
from torch import nn

from .support import DEVICE, Test


class Networks(Test):
    def setUp(self):
        super().setUp()
        self.stock = networks.Video(width=8).to(DEVICE, memory_format=torch.channels_last_3d)
        self.kiln = kiln_torch.convert(copy.deepcopy(self.stock))
        self.batches = networks.make_batches((4, 3, 4, 16, 16), 2, DEVICE)

    def assert_passes(self, verdict):
        self.assertTrue(verdict.passed, verdict.summary)

    def test_the_network_trains(self):
        batch = self.batches[0]
        self.assert_passes(checks.check_calls(self.stock, self.kiln, batch))
        self.assert_passes(checks.check_layers(self.stock, self.kiln, batch))
        self.assert_passes(checks.check_gradients(self.stock, self.kiln, self.batches))
        steps = Step(self.stock, batch), Step(self.kiln, batch)
        self.assert_passes(checks.check_training(*steps, count=8))

    def test_it_trains_through_the_back_end(self):
        """test_rounding.py checks its gradients."""
        network, batch = copy.deepcopy(self.stock), self.batches[0]
        network.compile(backend="kiln")
        steps = Step(self.stock, batch), Step(network, batch)
        self.assert_passes(checks.check_training(*steps, count=8))

    def test_the_checks_can_fail(self):
        batch = self.batches[0]
        self.assertFalse(checks.check_calls(self.stock, self.stock, batch).passed)
        self.assertFalse(checks.check_layers(self.stock, self.faulty(1.02), batch).passed)
        self.assertFalse(checks.check_gradients(self.stock, self.faulty(1.3), [batch]).passed)
        steps = Step(self.stock, batch), Step(self.faulty(0), batch)
        self.assertFalse(checks.check_training(*steps, count=8).passed)

    def faulty(self, factor):
        """A network whose convolutions' weight gradients are `factor` times the true ones."""

        def spoil(layer, _):
            if not layer.weight._backward_hooks:
                layer.weight.register_hook(lambda gradient: factor * gradient)

        network = copy.deepcopy(self.stock)
        for layer in network.modules():
            if isinstance(layer, nn.Conv3d):
                layer.register_forward_pre_hook(spoil)
        return network
