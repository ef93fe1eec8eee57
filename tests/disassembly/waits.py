"""The counters of outstanding accesses, and what the waits leave in them."""

import re
from collections.abc import Callable, Sequence

from tests.disassembly.flow import Block, Instruction

# Each counter's names: on CDNA, on RDNA 2 and 3 if it differs, and on RDNA 4.
LDS = ("lgkmcnt", "dscnt")
LOADS = ("vmcnt", "loadcnt")
STORES = ("vscnt", "storecnt")

GLOBAL_LOAD = re.compile(r"(global|buffer|flat)_load")
GLOBAL_STORE = re.compile(r"(global|buffer|flat)_store")
WIDE_LOAD = re.compile(r"(global|buffer|flat)_load_(lds_)?(dwordx4|b128)")
LANE_EXCHANGE = ("ds_bpermute", "ds_permute", "ds_swizzle")
BARRIERS = ("s_barrier", "s_barrier_signal")


def left_by(instruction: Instruction, counter: tuple[str, str]) -> int | None:
    """How many accesses may still be outstanding after it; None if it does not wait for them."""
    name, operands, _ = instruction
    if not name.startswith("s_wait"):
        return None
    older, newer = counter
    if name == "s_waitcnt":
        named = re.search(rf"{older}\((\d+)\)", operands)
        return int(named[1]) if named else None
    if name in (f"s_waitcnt_{older}", f"s_wait_{newer}"):
        return int(operands.split()[-1], 0)
    if name.endswith("cnt_dscnt") and newer in name:  # two counts, a byte each
        return int(operands, 0) >> (0 if counter == LDS else 8) & 0x3F
    return None


def touches_lds(instruction: Instruction) -> bool:
    name = instruction.name
    return name.startswith(("ds_", "flat_")) and not name.startswith(LANE_EXCHANGE)


def loads_globally(instruction: Instruction) -> bool:
    return GLOBAL_LOAD.match(instruction.name) is not None


def stores_globally(instruction: Instruction) -> bool:
    return GLOBAL_STORE.match(instruction.name) is not None


def early_barriers(
    blocks: Sequence[Block], counter: tuple[str, str], counts: Callable[[Instruction], bool]
) -> list[tuple[Instruction, Instruction]]:
    """Each barrier that some path reaches with such an access outstanding, after that access."""
    found: dict[Instruction, Instruction] = {}
    entered: set[Block] = set()  # with an access outstanding
    waiting: list[tuple[Block, Instruction | None]] = [(block, None) for block in blocks]
    while waiting:
        block, outstanding = waiting.pop()
        for instruction in block.instructions:
            if counts(instruction):
                outstanding = instruction
            elif outstanding and left_by(instruction, counter) == 0:
                outstanding = None
            elif outstanding and instruction.name in BARRIERS:
                found[instruction] = outstanding
        if outstanding:
            waiting += [(after, outstanding) for after in block.successors if after not in entered]
            entered.update(block.successors)
    return [(access, barrier) for barrier, access in found.items()]


def wide_loads_in_flight(loop: Sequence[Instruction], stores_count: bool) -> int:
    """The most 16-byte loads that are outstanding at once, over two turns in the listing's order.

    Accesses complete in order, and on CDNA stores share the loads' counter.
    """
    outstanding: list[bool] = []  # whether each is a wide load, the newest first
    most = 0
    for instruction in [*loop, *loop]:
        if loads_globally(instruction) or (stores_count and stores_globally(instruction)):
            outstanding.insert(0, WIDE_LOAD.match(instruction.name) is not None)
            most = max(most, sum(outstanding))
        elif instruction.name == "s_endpgm":
            outstanding = []
        else:
            outstanding = outstanding[: left_by(instruction, LOADS)]
    return most
