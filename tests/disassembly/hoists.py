"""Looks for a miscompilation of clang 21 and 22, which llvm/llvm-project#183792 mends.

When it structures control flow, LLVM lifts an instruction that costs nothing out of its block. If
that block has two ways in, as the default of a switch may, only one of them keeps the value.
"""

import re
import subprocess
from collections.abc import Iterator
from typing import NamedTuple

from tests.disassembly.units import Unit

FUNCTION = re.compile(r"\s*define .*@(\w+)")
LABEL = re.compile(r"\s*([\w.]+):\s*(; preds = .*)?$")
VALUE = re.compile(r"\s*(%[a-zA-Z_.][\w.]*) = (?!phi)")


class Home(NamedTuple):
    block: str
    ways_in: int


def _homes(module: str) -> dict[tuple[str, str], Home]:
    """By function and value. Numbered blocks are renumbered by every pass, and so left out."""
    homes, function, home = {}, "", Home("", 0)
    for line in module.splitlines():
        if found := FUNCTION.match(line):
            function = found[1]
        elif found := LABEL.match(line):
            home = Home(found[1], (found[2] or "").count("%"))
        elif (found := VALUE.match(line)) and not home.block.isdigit():
            homes[function, found[1]] = home
    return homes


def lifted_wrongly(before: str, after: str) -> Iterator[str]:
    later = _homes(after)
    for (function, value), home in _homes(before).items():
        if home.ways_in > 1 and later.get((function, value), home).block != home.block:
            yield f"the compiler lifts {value} out of a block with two ways in; see hoists.py"


def find_hoists(unit: Unit, target: str) -> list[str]:
    def run(tool: str, module: bytes, *flags: str) -> bytes:
        return subprocess.check_output([unit.llvm / tool, *flags, "-o", "-"], input=module)

    module = unit.compile(target, "-emit-llvm", "-fno-discard-value-names")
    module = run("opt", module, "-S", "-passes=instnamer")
    before, after = (
        run("llc", module, "-O3", f"-mcpu={target}", f"-stop-{when}=structurizecfg").decode()
        for when in ("before", "after")
    )
    return list(lifted_wrongly(before, after))
