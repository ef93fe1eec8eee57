"""Kiln as PyTorch layers, through ctypes. docs/pytorch.md shows how to use them."""

from .batchnorm import BatchNorm
from .conversion import convert
from .convolution import Convolution
from .library import KilnError, device, runs
from .pooling import Pool
from .residual import add_relu

__all__ = ["BatchNorm", "Convolution", "KilnError", "Pool", "add_relu", "convert", "device", "runs"]
