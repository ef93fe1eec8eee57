"""Prints PyTorch's version, its platform by Kiln's name for it, and its folder, as a CMake list."""

import sys
from pathlib import Path

import torch

if torch.__version__ < "2.10":  # This kind of string compares as a version.
    sys.exit(f"PyTorch {torch.__version__} is too old.")
platform = "amd" if torch.version.hip else "nvidia" if torch.version.cuda else "host"
print(torch.__version__, platform, Path(torch.__file__).parent, sep=";")
