"""The chips and element types that instances are generated for."""

from collections.abc import Callable
from dataclasses import dataclass

PLATFORMS = ("amd", "nvidia", "host")
KIB = 1024


@dataclass(frozen=True)
class Target:
    name: str
    vendor: str
    family: str  # chips with the same instructions, as far as kernels go
    matrix: str  # the portable matrix instruction: mfma, wmma, mma, or "" for none
    wave_size: int
    shared_bytes: int  # the most that one block may have


TARGETS = {
    target.name: target
    for target in (
        Target("gfx90a", "amd", "cdna2", "mfma", 64, 64 * KIB),
        Target("gfx942", "amd", "cdna3", "mfma", 64, 64 * KIB),
        Target("gfx950", "amd", "cdna4", "mfma", 64, 160 * KIB),
        Target("gfx1030", "amd", "rdna2", "", 32, 64 * KIB),
        Target("gfx1100", "amd", "rdna3", "wmma", 32, 64 * KIB),
        Target("gfx1101", "amd", "rdna3", "wmma", 32, 64 * KIB),
        Target("gfx1102", "amd", "rdna3", "wmma", 32, 64 * KIB),
        Target("gfx1150", "amd", "rdna3", "wmma", 32, 64 * KIB),
        Target("gfx1151", "amd", "rdna3", "wmma", 32, 64 * KIB),
        Target("gfx1200", "amd", "rdna4", "wmma", 32, 64 * KIB),
        Target("gfx1201", "amd", "rdna4", "wmma", 32, 64 * KIB),
        Target("sm_80", "nvidia", "ampere", "mma", 32, 163 * KIB),
        Target("sm_86", "nvidia", "ampere", "mma", 32, 99 * KIB),
        Target("sm_89", "nvidia", "ampere", "mma", 32, 99 * KIB),
        Target("sm_90", "nvidia", "hopper", "mma", 32, 227 * KIB),
        Target("sm_100", "nvidia", "blackwell", "mma", 32, 227 * KIB),
        Target("sm_120", "nvidia", "blackwell", "mma", 32, 99 * KIB),
    )
}


def _chips(is_member: Callable[[Target], object]) -> tuple[str, ...]:
    return tuple(name for name, target in TARGETS.items() if is_member(target))


# What a `targets` list may hold: a chip, or a group, which takes in new chips as Kiln learns them.
TARGET_GROUPS = {name: (name,) for name in TARGETS} | {
    "amd": _chips(lambda chip: chip.vendor == "amd"),
    "amd_matrix": _chips(lambda chip: chip.vendor == "amd" and chip.matrix),
    "cdna": _chips(lambda chip: chip.family.startswith("cdna")),
    "rdna": _chips(lambda chip: chip.family.startswith("rdna")),
    "rdna3": _chips(lambda chip: chip.family == "rdna3"),
    "rdna4": _chips(lambda chip: chip.family == "rdna4"),
    "nvidia": _chips(lambda chip: chip.vendor == "nvidia"),
    "nvidia_large": _chips(lambda chip: chip.vendor == "nvidia" and chip.shared_bytes > 128 * KIB),
    "nvidia_small": _chips(lambda chip: chip.vendor == "nvidia" and chip.shared_bytes <= 128 * KIB),
    "all_but_sm_90": _chips(lambda chip: chip.name != "sm_90"),
}


@dataclass(frozen=True)
class DType:
    name: str
    bytes: int
    real: str  # the type that arithmetic on it is done in

    def __str__(self) -> str:
        return self.name


# In place of a type: the instance learns the type at run time, and the table lists it for all.
ANY_DTYPE = "any"

DTYPES = {
    dtype.name: dtype
    for dtype in (
        DType("f16", 2, "f32"),
        DType("bf16", 2, "f32"),
        DType("f32", 4, "f32"),
        DType("f64", 8, "f64"),
        DType(ANY_DTYPE, 4, "f32"),
    )
}
