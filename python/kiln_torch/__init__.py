"""Kiln's kernels under PyTorch. docs/pytorch.md is the manual."""

from .conversion import convert
from .layers import BatchNorm, Convolution, Pool
from .native import device
from .operators import KilnError, add_relu
from .reporting import report, runs

__all__ = [
    "BatchNorm",
    "Convolution",
    "KilnError",
    "Pool",
    "add_relu",
    "convert",
    "device",
    "report",
    "runs",
]
