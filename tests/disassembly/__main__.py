"""Fails if a kernel of an AMD build breaks a rule, or misses a count."""

import argparse
import sys
from concurrent.futures import ProcessPoolExecutor
from fnmatch import fnmatchcase
from pathlib import Path
from subprocess import CalledProcessError

from tests.disassembly.choices import CHIPS, Launches, find_launches
from tests.disassembly.controls import overlooked_faults
from tests.disassembly.findings import Finding, faults, summary
from tests.disassembly.hoists import find_hoists
from tests.disassembly.objects import read_code_objects, read_kernels
from tests.disassembly.units import Unit, find_units

MOST_SWITCHES = "elementwise_stream_any_*"  # they choose their types, and some their function too


def examine(unit: Unit, launches: Launches) -> list[Finding]:
    """On the chips that it was built for, and on those that would launch it."""
    codes = read_code_objects(unit.output)
    codes |= {chip: unit.compile(chip) for chip in launches if chip not in codes}
    findings: list[Finding] = []
    for chip, code in codes.items():
        kernels = list(read_kernels(code, unit, chip, launches.get(chip, {})))
        if not kernels:
            raise ValueError(f"{unit.name} has no kernel on {chip}")
        findings += map(Finding.of, kernels)
        if unit.uses_matrices and not any(each.has_matrix_instructions for each in kernels):
            findings[-1].broken_rules.append("no matrix instruction")
    if fnmatchcase(unit.name, MOST_SWITCHES):
        findings[-1].broken_rules.extend(find_hoists(unit, "gfx950"))
    return findings


def examine_build(build: Path, glob: str | None) -> list[Finding]:
    units = [unit for unit in find_units(build) if fnmatchcase(unit.name, glob or "*")]
    if not units:
        raise ValueError(f"{build} has no such instance")
    launches = find_launches(build, is_whole=glob is None)
    with ProcessPoolExecutor() as pool:
        examined = pool.map(examine, units, [launches.get(unit.name, {}) for unit in units])
        findings = [found for each in examined for found in each]
    launched = sum(len(symbols) for unit in launches.values() for symbols in unit.values())
    counted = sum(bool(found.counts) for found in findings)
    if glob is None and not 0 < launched == counted:
        raise ValueError(f"the suites launch {launched} kernels, but {counted} were found")
    return findings


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m tests.disassembly", description=__doc__)
    parser.add_argument("build", type=Path, help="a finished build's folder, such as build/amd")
    parser.add_argument("glob", nargs="?", help="only these instances, with each kernel's counts")
    arguments = parser.parse_args()
    try:
        findings = examine_build(arguments.build, arguments.glob)
        model = find_units(arguments.build)[0]
        overlooked = [fault for chip in CHIPS for fault in overlooked_faults(model, chip)]
    except (OSError, ValueError, CalledProcessError) as error:
        print(error, file=sys.stderr)
        return 2
    if arguments.glob is not None:
        for found in findings:
            counts = [f"{key} {value:.3g}" for key, value in found.counts.items()]
            print(f"{found.kernel}: {', '.join(counts) or 'not launched'}")
    failures = [*faults(findings), *overlooked]
    print(*summary(findings), *failures, sep="\n")
    print(f"{len(failures)} faults in {len(findings)} kernels")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
