"""The chips and element types that instances are generated for."""

from dataclasses import dataclass

PLATFORMS = ("amd", "nvidia", "host")
KIB = 1024


@dataclass(frozen=True)
class Target:
    name: str
    vendor: str
    wave_size: int
    shared_bytes: int  # the most that one block may have


TARGETS = {
    target.name: target
    for target in (
        Target("gfx90a", "amd", 64, 64 * KIB),
        Target("gfx942", "amd", 64, 64 * KIB),
        Target("gfx1030", "amd", 32, 64 * KIB),
        Target("gfx1100", "amd", 32, 64 * KIB),
        Target("gfx1201", "amd", 32, 64 * KIB),
        Target("sm_80", "nvidia", 32, 163 * KIB),
        Target("sm_86", "nvidia", 32, 99 * KIB),
        Target("sm_89", "nvidia", 32, 99 * KIB),
        Target("sm_90", "nvidia", 32, 227 * KIB),
    )
}

# What a `targets` list may hold: a chip, or a vendor for all of its chips.
TARGET_GROUPS = {name: (name,) for name in TARGETS} | {
    vendor: tuple(name for name, target in TARGETS.items() if target.vendor == vendor)
    for vendor in ("amd", "nvidia")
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
