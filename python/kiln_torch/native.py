"""Loads the native module, which registers its operators with PyTorch."""

from importlib.resources import files

import torch

_built_with = (files("kiln_torch") / "built_with.txt").read_text().strip()
if _built_with != str(torch.__version__):
    # PyTorch's C++ interface changes from one build to the next, and not always noisily.
    raise ImportError(
        f"kiln_torch was built for PyTorch {_built_with}, but this is {torch.__version__}. "
        "Install it again, with pip's --force-reinstall --no-deps --no-cache-dir."
    )

from ._native import (  # noqa: E402
    device,
    operands_of,
    plan_counts,
    run_slow_instances,
    start,
    take_calls,
    take_estimate,
)

__all__ = [
    "device",
    "mark",
    "operands_of",
    "plan_counts",
    "run_slow_instances",
    "take_calls",
    "take_estimate",
]

_MARK = "_uses_kiln"
start(torch.nn.Module._call_impl.__code__, _MARK)


def mark(module: torch.nn.Module) -> None:
    """Offers Kiln the operators that run while `module` is being called, and their gradients.

    The mark is a plain attribute, so it is copied and pickled with the module.
    """
    vars(module)[_MARK] = True
