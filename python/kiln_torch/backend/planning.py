"""Asks Kiln's planner about a function of Kiln's operators, with no memory and no kernel."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, fx
from torch._subclasses.fake_tensor import unset_fake_temporarily
from torch.fx.experimental.symbolic_shapes import statically_known_true, sym_eq
from torch.utils._python_dispatch import TorchDispatchMode

from .. import native, reporting

SMALL_KERNEL_MICROSECONDS = 2.5


class Refusal(Exception):
    """Why something stays Inductor's."""

    def report(self, operation: str, example: Tensor) -> None:
        described = f"{example.dtype} {list(example.shape)}"
        reporting.count(reporting.Row(operation, "Inductor", 1, str(self), described))


def value(node: Any) -> Any:
    """A fake tensor with the type and layout that eager PyTorch would give, in either graph."""
    return node.meta.get("val", node.meta.get("example_value"))


def is_channels_last(tensor: Tensor) -> bool:
    return bool(torch._prims_common.suggest_memory_format(tensor) != torch.contiguous_format)


def hints(lengths: Any) -> list[int]:
    """Where lengths may change, those of the call that is being compiled."""
    known = [length if isinstance(length, int) else length.node.hint for length in lengths]
    if None in known:
        raise Refusal("a length depends on the data")
    return known


def is_like(node: Any, model: fx.Node) -> bool:
    """Whether it is a tensor of the model's type and lengths, and today of its strides too."""
    if not isinstance(node, fx.Node) or not isinstance(value(node), Tensor):
        return False
    ours, theirs = value(model), value(node)
    if ours.dtype != theirs.dtype or not statically_known_true(sym_eq(ours.shape, theirs.shape)):
        return False
    try:
        return have_one_layout(ours, theirs)
    except Refusal:
        return False


def have_one_layout(first: Tensor, second: Tensor) -> bool:
    strides = zip(hints(first.shape), hints(first.stride()), hints(second.stride()), strict=True)
    return all(length == 1 or one == other for length, one, other in strides)


def stand_in(node: fx.Node) -> Any:
    fake = value(node)
    if isinstance(fake, torch.SymInt) and "val" in node.meta:
        return hints([fake])[0]
    if not isinstance(fake, Tensor):
        raise Refusal("a setting is only known at run time")
    if type(fake).__name__ != "FakeTensor" or fake.device.type != native.device():
        raise Refusal(f"Kiln needs plain tensors on {native.device()}")
    shape, strides = hints(fake.shape), hints(fake.stride())
    if 0 in shape:
        raise Refusal("a tensor is empty")
    tensor = torch.empty_strided(shape, strides, dtype=fake.dtype, device="meta")
    return tensor.requires_grad_(fake.requires_grad)


class _Native(TorchDispatchMode):
    """Sends meta tensors to the native operators, and not to the functions for their shapes."""

    def __torch_dispatch__(
        self, operator: Any, types: Any, arguments: Any = (), keywords: Any = None
    ) -> Any:
        if operator.namespace != "kiln":
            return operator(*arguments, **(keywords or {}))
        key = torch._C.DispatchKey.CompositeExplicitAutograd
        return operator._op_dk(key, *arguments, **(keywords or {}))


@contextmanager
def only_planned(*, gradients: bool = False) -> Iterator[None]:
    """For calls on stand-ins. What Kiln refuses, or would run slowly, raises a Refusal."""
    try:
        with unset_fake_temporarily(), torch.set_grad_enabled(gradients), _Native():
            yield
    except (RuntimeError, ValueError) as error:
        raise Refusal(str(error).splitlines()[0].removeprefix("Kiln: ")) from error


def microseconds(function: Callable[..., Any], *arguments: Any) -> float:
    """The estimated time of the function's calls of Kiln. Arguments may be nodes."""
    native.take_estimate()
    with only_planned():
        function(*fx.map_arg(arguments, stand_in))
    return native.take_estimate()


def pass_microseconds(tensor: Any) -> float:
    """The estimated time to read or write it once."""
    return microseconds(torch.ops.kiln.add_relu, tensor, tensor) / 3
