"""What the tests of kiln_torch share."""

import unittest
from collections import Counter
from contextlib import contextmanager

import kiln_torch
import torch
from torch import nn

DEVICE = kiln_torch.device()


def random(*shape, dtype=torch.float32, channels_last=False):
    x = torch.randn(shape, dtype=dtype, device=DEVICE)
    return x.movedim(1, -1).contiguous().movedim(-1, 1) if channels_last else x


class Lambda(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, *inputs):
        return self.function(*inputs)


@contextmanager
def counted():
    """Counts, by operation, the calls that run on Kiln meanwhile."""
    kiln_torch.report(reset=True)
    calls = Counter()
    yield calls
    for row in kiln_torch.report():
        if row.place == "Kiln":
            calls[row.operation] += row.calls


class Test(unittest.TestCase):
    def setUp(self):
        torch.manual_seed(0)
        kiln_torch.report(reset=True)

    def assert_left_to_pytorch(self, operation, reason):
        rows = [row for row in kiln_torch.report() if row.place == "PyTorch"]
        self.assertTrue(
            any(row.operation == operation and reason in row.reason for row in rows), rows
        )
