"""Shows that each check fails where it should, in what this compiler makes of controls.hip."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from tests.disassembly.findings import Finding
from tests.disassembly.kernel import Launch
from tests.disassembly.objects import read_kernels
from tests.disassembly.units import Unit

SOURCE = Path(__file__).with_suffix(".hip")

# The words of a broken rule, or the key of a missed count, that each kernel must show.
FAULTS = {
    "flat": ["flat accesses"],
    "scratch": ["scratch memory"],
    "bare_barrier": ["no wait from ds_"],
    "gathered_fragments": ["two_byte_reads"],
    "one_load_at_a_time": ["most_loads", "fewest_loads", "dpp"],
    "crowded": ["waves", "blocks"],
}
CDNA_FAULTS = {"gathered_fragments": ["lds", "valu", "waits"]}
RDNA_FAULTS = {"bare_barrier": ["no wait from global_store"]}

LAUNCHES = {name: {Launch(256, 2, 1024)} for name in FAULTS} | {"crowded": {Launch(64, 3, 65536)}}


def overlooked_faults(model: Unit, chip: str) -> Iterator[str]:
    """`model` is any of the library's units, whose compiler and flags these get."""
    command = tuple(str(SOURCE) if word == str(model.source) else word for word in model.command)
    unit = replace(model, source=SOURCE, command=command)
    kernels = {each.name: each for each in read_kernels(unit.compile(chip), unit, chip, LAUNCHES)}
    for name, faults in FAULTS.items():
        found = Finding.of(kernels[name])
        more = CDNA_FAULTS if kernels[name].is_cdna else RDNA_FAULTS
        for fault in faults + more.get(name, []):
            if fault not in found.misses and not any(fault in rule for rule in found.broken_rules):
                yield f"{found.kernel}: the checks overlook its fault '{fault}'"
