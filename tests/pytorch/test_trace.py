"""bench/networks turns a network's calls into the problem lines that stand for them."""

import unittest

from torch import nn

from bench.networks.layers import problems
from bench.networks.trace import trace
from bench.peers.operations import peers_for


class Trace(unittest.TestCase):
    def test_lines_of_a_small_network(self):
        network = nn.Sequential(
            nn.Conv2d(3, 8, (3, 1), stride=2, padding=(1, 0)),
            nn.MaxPool2d(3, 2, ceil_mode=True),
            nn.Conv2d(8, 8, 3, padding="same", dilation=2, groups=4),
            nn.GroupNorm(2, 8),
            nn.AvgPool2d(3, 1, 1, count_include_pad=False),
            nn.LayerNorm(5),
            nn.AdaptiveAvgPool2d(3),  # Uneven windows, which Kiln does not have.
            nn.AdaptiveAvgPool2d(1),
            nn.BatchNorm2d(8),
        )
        lines = {line for layer in trace(network, (3, 20, 20)) for line in problems(layer)}
        stem = "7,3,20,20 --filters 8 --window 3,1 --stride 2,2 --pad 1,0"
        grouped = "7,8,5,5 --filters 8 --window 3,3 --pad 2,2 --dilation 2,2 --groups 4"
        expected = {f"conv-{way} {stem}" for way in ("fwd", "bwd-weight")}
        expected |= {f"conv-{way} {grouped}" for way in ("fwd", "bwd-data", "bwd-weight")}
        for operation, flags in (
            ("pool", "7,8,10,10 --mode max --window 3,3 --stride 2,2 --ceil --indices plane"),
            ("groupnorm", "7,8,5,5 --groups 2"),
            ("pool", "7,8,5,5 --mode avg --window 3,3 --pad 1,1 --exclude-pad"),
            ("pool", "7,8,3,3 --mode avg --window 3,3 --stride 3,3"),
            ("batchnorm", "7,8,1,1"),
        ):
            expected |= {f"{operation}-{way} {flags}" for way in ("fwd", "bwd")}
        marker = "--dtype f16 --layout nhwc --shape "
        found = {line.replace(marker, "") for line in lines if f"{marker}7," in line}
        self.assertEqual(found, expected)
        self.assertIn("layernorm-bwd --dtype bf16 --layout nc --shape 2560,5", lines)
        self.assertNotIn(f"batchnorm-fwd {marker}1,8,1,1", lines)
        for line in lines:
            self.assertTrue(peers_for(line), line)
