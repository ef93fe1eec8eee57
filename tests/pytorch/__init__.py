"""Tests of kiln_torch and examples/pytorch. CTest installs the wheel, and puts both on the path."""

import sys

_SKIPPED = 77

try:
    import torch
    from kiln_torch import device, native
except ModuleNotFoundError as error:
    if error.name not in ("torch", "kiln_torch"):
        raise
    print(f"{error.name} is not installed; -DKILN_TORCH_PYTHON=... names a Python for these tests.")
    sys.exit(_SKIPPED)

try:
    torch.empty(1, device=device())
except (AssertionError, RuntimeError) as error:
    print(f"Kiln and PyTorch have no device in common: {error}")
    sys.exit(_SKIPPED)

torch.set_num_threads(1)
torch.backends.cudnn.allow_tf32 = False
native.run_slow_instances(True)  # On a GPU, most shapes this small would be left to PyTorch.
