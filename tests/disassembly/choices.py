"""Asks the library which kernels it would launch on the suites, through launches.c."""

import subprocess
from collections import defaultdict
from pathlib import Path

from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection

from tests.disassembly.kernel import Launch

CHIPS = ("gfx942", "gfx950", "gfx1100", "gfx1201")
SUITES = Path(__file__).parents[2] / "bench" / "suites"

Launches = dict[str, dict[str, set[Launch]]]  # of one unit: by chip, then by symbol


def _entries(program: Path) -> dict[int, tuple[str, str]]:
    """Each static object's unit and symbol, by its distance from the anchor."""
    with program.open("rb") as file:
        table = ELFFile(file).get_section_by_name(".symtab")
        assert isinstance(table, SymbolTableSection)
        symbols = list(table.iter_symbols())
    anchor = next(symbol["st_value"] for symbol in symbols if symbol.name == "anchor")
    entries, unit = {}, ""
    for symbol in symbols:  # a file's static symbols follow its name
        if symbol["st_info"]["type"] == "STT_FILE":
            unit = Path(symbol.name).stem
        elif symbol["st_info"]["type"] == "STT_OBJECT":
            entries[symbol["st_value"] - anchor] = (unit, symbol.name)
    return entries


def find_launches(build: Path, *, is_whole: bool) -> dict[str, Launches]:
    """By unit. In a build that is not whole, lines and chips may find no instance."""
    program = build / "tests" / "disassembly" / "launches"
    entries = _entries(program)
    found: dict[str, Launches] = defaultdict(dict)
    for chip in CHIPS:
        command = [str(program), chip, *sorted(map(str, SUITES.glob("*.txt")))]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        if is_whole and result.returncode != 0:
            raise ValueError(f"{build} cannot plan the suites for {chip}:\n{result.stderr[:1000]}")
        for line in result.stdout.splitlines():
            entry, *record = map(int, line.split()[:4])
            unit, symbol = entries[entry]
            found[unit].setdefault(chip, {}).setdefault(symbol, set()).add(Launch(*record))
    return found
