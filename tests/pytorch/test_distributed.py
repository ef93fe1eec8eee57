"""Two processes with unequal shares of a batch get what one process gets from all of it."""

import os
import pickle
import tempfile
import unittest
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

import kiln_torch
import torch
from torch import distributed, nn
from torch.testing import assert_close

CHANNELS = 8
DEVICE = kiln_torch.device()


@dataclass(frozen=True)
class Case:
    shares: tuple[int, int]
    dtype: torch.dtype = torch.float32
    layout: torch.memory_format = torch.contiguous_format
    relu: bool = False
    mean: float = 0
    # The largest error of a result, over its largest value.
    tolerance: float = 2e-6

    def data(self):
        """x and dy. The shares differ in mean and spread, so local statistics would be far off."""
        generator = torch.Generator().manual_seed(0)
        x, dy = torch.randn(2, sum(self.shares), CHANNELS, 3, 4, generator=generator)
        x[: self.shares[0]].mul_(2).add_(1)
        return [t.to(DEVICE, self.dtype, memory_format=self.layout) for t in (x + self.mean, dy)]

    def layer(self, dtype=None):
        layer = nn.BatchNorm2d(CHANNELS, momentum=0.25)
        layer.weight.data = torch.linspace(-1, 2, CHANNELS)
        layer.bias.data = torch.linspace(0.5, -0.5, CHANNELS)
        return layer.to(DEVICE, dtype or torch.promote_types(self.dtype, torch.float32))


CASES = [
    Case((5, 2)),
    Case((1, 6), layout=torch.channels_last, relu=True),
    Case((0, 4), relu=True),
    Case((3, 0), layout=torch.channels_last),
    Case((2, 5), torch.float64, relu=True, tolerance=1e-13),
    Case((4, 1), torch.bfloat16, torch.channels_last, relu=True, tolerance=2**-7),
    # The saved mean is rounded to 6e-5 here. A sum of squares in f32 would be wrong by a tenth.
    Case((2, 5), mean=1000, tolerance=1e-4),
    Case((5, 2), torch.float64, torch.channels_last, mean=1e7, tolerance=1e-8),
]


def results(layer, x, dy, relu=False):
    x = x.detach().requires_grad_()
    y = layer(x).relu() if relu else layer(x)
    dx, dscale, dbias = torch.autograd.grad(y, [x, layer.weight, layer.bias], dy)
    running = {"running_mean": layer.running_mean, "running_var": layer.running_var}
    return {"y": y.detach(), "dx": dx, "dscale": dscale, "dbias": dbias, **running}


class ActivatedNorm(nn.BatchNorm2d):
    def forward(self, x):
        return torch.tanh(super().forward(x))


def make_network():
    torch.manual_seed(0)
    layers = nn.Conv2d(CHANNELS, 3, 1), ActivatedNorm(3), nn.InstanceNorm2d(3), nn.AvgPool2d(2)
    return nn.Sequential(*layers).to(DEVICE)


def network_input():
    return torch.arange(5 * CHANNELS * 6.0, device=DEVICE).square().sin().view(5, CHANNELS, 2, 3)


def gradients(network, x):
    network(x).square().sum().backward()
    return [parameter.grad for parameter in network.parameters()]


def train_network(x, group):
    """The gradients under DistributedDataParallel of a converted network's pickled copy."""
    network = pickle.loads(pickle.dumps(kiln_torch.convert(make_network(), group)))
    before = kiln_torch.runs["batchnorm_bwd_run"]
    found = gradients(nn.parallel.DistributedDataParallel(network), x)
    assert kiln_torch.runs["batchnorm_bwd_run"] == before + (2 if group is None else 3)
    return found


def run_shares(rank, folder):
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    distributed.init_process_group(
        "gloo", (folder / "rendezvous").as_uri(), timedelta(minutes=2), world_size=2, rank=rank
    )
    shares = []
    for case in CASES:
        layer = kiln_torch.BatchNorm(case.layer(), relu=case.relu, group=distributed.group.WORLD)
        shares.append(results(layer, *(whole.split(case.shares)[rank] for whole in case.data())))
    x = network_input()
    networks = [
        train_network(x.split((4, 1))[rank], group) for group in (None, distributed.group.WORLD)
    ]
    torch.save((shares, networks), folder / f"{rank}.pt")
    distributed.destroy_process_group()


class TwoProcesses(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        with tempfile.TemporaryDirectory() as folder:
            torch.multiprocessing.spawn(run_shares, (Path(folder),), nprocs=2)
            saved = [torch.load(Path(folder, f"{rank}.pt")) for rank in range(2)]
        cls.shares, cls.networks = zip(*saved, strict=True)

    def assert_same(self, actual, expected, tolerance):
        for name, value in expected.items():
            with self.subTest(name):
                most = tolerance * value.abs().max().item()
                assert_close(actual[name].double(), value.double(), rtol=0, atol=most)

    def test_converted_networks(self):
        """DistributedDataParallel takes the mean of the processes' gradients."""
        apart = [gradients(make_network(), share) for share in network_input().split((4, 1))]
        local = [(first + second) / 2 for first, second in zip(*apart, strict=True)]
        whole = [gradient / 2 for gradient in gradients(make_network(), network_input())]
        for found in self.networks:
            assert_close(found, [local, whole], rtol=1e-4, atol=1e-4)

    def test_shares_make_up_the_whole(self):
        for case, first, second in zip(CASES, *self.shares, strict=True):
            with self.subTest(case):
                joined = {name: torch.cat([first[name], second[name]]) for name in ("y", "dx")}
                joined |= {name: first[name] + second[name] for name in ("dscale", "dbias")}
                for name in ("running_mean", "running_var"):
                    self.assertTrue(torch.equal(first[name], second[name]), name)
                    joined[name] = first[name]
                x, dy = case.data()
                alone = results(kiln_torch.BatchNorm(case.layer(), relu=case.relu), x, dy)
                self.assert_same(joined, alone, case.tolerance)
                exact = results(case.layer(torch.float64), x.double(), dy.double(), case.relu)
                self.assert_same(joined, exact, case.tolerance)
