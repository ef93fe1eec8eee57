"""Tests of examples/pytorch. CTest puts it on the path, and names the library in KILN_LIBRARY."""

import sys

_SKIPPED = 77

try:
    import kiln_torch
    import torch
except ModuleNotFoundError as error:
    if error.name != "torch":
        raise
    print("PyTorch is not installed; -DKILN_TORCH_PYTHON=... names a Python that has it.")
    sys.exit(_SKIPPED)

try:
    torch.empty(1, device=kiln_torch.device())
except (AssertionError, RuntimeError) as error:
    print(f"Kiln and PyTorch have no device in common: {error}")
    sys.exit(_SKIPPED)

torch.set_num_threads(1)
torch.backends.cudnn.allow_tf32 = False
