"""Loads libkiln.so, and runs its operations on PyTorch's tensors and current stream."""

import os
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from ctypes import CDLL, Structure, byref, c_char_p, c_size_t, c_void_p, sizeof
from dataclasses import dataclass
from functools import cache
from typing import Any

import torch
from torch import Tensor

from . import abi

Operands = Mapping[str, Tensor | None]

_DTYPES = {
    torch.float16: abi.F16,
    torch.bfloat16: abi.BF16,
    torch.float32: abi.F32,
    torch.float64: abi.F64,
    torch.uint8: abi.U8,
    torch.int32: abi.I32,
}

# How often each of the library's run functions has been called, less the `kiln_` of its name.
runs: Counter[str] = Counter()

# Plans are small and hold no device memory, so they live as long as the process.
_plans: dict[Hashable, c_void_p] = {}


class KilnError(RuntimeError):
    """The library refused a call, and the message is its reason."""


@cache
def _library() -> CDLL:
    library = CDLL(os.environ.get("KILN_LIBRARY", "libkiln.so"))
    library.kiln_last_error.restype = c_char_p
    library.kiln_plan_workspace_bytes.restype = c_size_t
    return library


def call(function: str, *arguments: object) -> None:
    """Calls a function that returns a status."""
    if getattr(_library(), f"kiln_{function}")(*arguments) != abi.OK:
        raise KilnError(f"kiln_{function}: {_library().kiln_last_error().decode()}")


def _sized(kind: type[Structure], **fields: object) -> Structure:
    return kind(size=sizeof(kind), **fields)


@cache
def device() -> str:
    """Where this build of the library needs its tensors. PyTorch says "cuda" for AMD's GPUs too."""
    info = _sized(abi.DeviceInfo)
    call("device_get_info", byref(info))
    return "cpu" if info.platform == b"host" else "cuda"


def describe(tensor: Tensor) -> abi.Tensor:
    if tensor.dtype not in _DTYPES or tensor.dim() > abi.MAX_RANK:
        raise ValueError(f"Kiln has no tensors of {tensor.dtype} with rank {tensor.dim()}")
    return abi.Tensor(_DTYPES[tensor.dtype], tensor.dim(), tuple(tensor.shape), tensor.stride())


@dataclass(frozen=True)
class Operation:
    """An operation whose descriptor and buffers name their operands alike."""

    name: str
    desc: type[Structure]
    buffers: type[Structure]

    def run(self, operands: Operands, half: int | None = None, **settings: Any) -> None:
        """`settings` are the descriptor's other fields. An operand that is None is absent."""
        tensors = {name: tensor for name, tensor in operands.items() if tensor is not None}
        described = {name: describe(tensors[name]) for name in tensors if hasattr(self.desc, name)}
        desc = _sized(self.desc, **described, **settings)
        buffers = _sized(self.buffers, **{name: tensors[name].data_ptr() for name in tensors})
        _launch(self.name, bytes(desc), desc, buffers, _common_device(*tensors.values()), half)


def run_function(function: str, inputs: Sequence[Tensor], outputs: Sequence[Tensor]) -> None:
    """Runs an elementwise function of the catalog, with its scalars at their defaults."""
    tensors, pointers = {}, {}
    for side, operands in (("inputs", inputs), ("outputs", outputs)):
        tensors[side] = (abi.Tensor * len(operands))(*map(describe, operands))
        pointers[side] = (c_void_p * len(operands))(*map(Tensor.data_ptr, operands))
    counts = {"input_count": len(inputs), "output_count": len(outputs)}
    desc = _sized(abi.ElementwiseDesc, function=function.encode(), **tensors, **counts)
    buffers = _sized(abi.ElementwiseBuffers, **pointers)
    problem = (function, *map(bytes, tensors.values()))
    _launch("elementwise", problem, desc, buffers, _common_device(*inputs, *outputs), None)


def _common_device(*tensors: Tensor) -> torch.device:
    """The library sees only pointers, so it cannot tell that one is of the wrong device."""
    place, *others = places = {tensor.device for tensor in tensors}
    if others or place.type != device():
        found = " and ".join(sorted(map(str, places)))
        raise ValueError(f"this build of Kiln needs tensors on one {device()} device, not {found}")
    return place


def _launch(
    operation: str,
    problem: Hashable,
    desc: Structure,
    buffers: Structure,
    place: torch.device,
    half: int | None,
) -> None:
    on_gpu = place.type == "cuda"
    with torch.cuda.device(place.index if on_gpu else -1):  # A negative index changes nothing.
        key = (operation, problem, place)
        if key not in _plans:
            plan = c_void_p()
            call(f"{operation}_plan", byref(desc), None, byref(plan))
            _plans[key] = plan
        plan = _plans[key]
        # PyTorch's allocator reuses memory in stream order, so the workspace may be dropped as soon
        # as the work is enqueued. During a capture it comes from the graph's own pool.
        size = _library().kiln_plan_workspace_bytes(plan)
        workspace = torch.empty(size, dtype=torch.uint8, device=place)
        stream = c_void_p(torch.cuda.current_stream().cuda_stream if on_gpu else None)
        function, halves = (f"{operation}_run_half", [half]) if half else (f"{operation}_run", [])
        memory = (byref(buffers), c_void_p(workspace.data_ptr()), c_size_t(size))
        call(function, plan, *halves, *memory, stream)
    runs[function] += 1
