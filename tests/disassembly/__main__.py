"""Fails if a kernel of an AMD build breaks a rule, and counts those that meet the goals."""

import argparse
import json
import re
import shlex
import sys
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from tests.disassembly.checks import GOALS, broken_rules
from tests.disassembly.objects import read_kernels

REPORTED_TARGETS = ("gfx942", "gfx950", "gfx1100", "gfx1201")


@dataclass(frozen=True)
class Unit:
    source: Path
    output: Path
    llvm: Path


@dataclass(frozen=True)
class Finding:
    instance: str
    template: str
    kernel: str
    target: str
    faults: list[str]
    values: list[float | None]  # one for each goal
    has_matrix_instructions: bool


def find_units(build: Path, glob: str) -> list[Unit]:
    units = []
    for entry in json.loads((build / "compile_commands.json").read_text()):
        source = Path(entry["file"])
        if source.suffix == ".hip" and fnmatchcase(source.stem, glob):
            words = shlex.split(entry["command"])
            output = Path(entry["directory"], words[words.index("-o") + 1])
            if output.parts[len(build.resolve().parts)] != "tests":
                units.append(Unit(source, output, Path(words[0]).resolve().parent))
    return units


def examine(unit: Unit) -> list[Finding]:
    origin = re.search(r"Generated from templates/(\S+)\.hip\.j2", unit.source.read_text())
    findings = [
        Finding(
            instance=kernel.instance,
            template=kernel.template,
            kernel=kernel.name,
            target=kernel.target.name,
            faults=list(broken_rules(kernel)),
            values=[goal.measure(kernel) for goal in GOALS],
            has_matrix_instructions=kernel.count("v_mfma", "v_wmma") > 0,
        )
        for kernel in read_kernels(
            unit.output, origin[1] if origin else unit.source.name, unit.llvm
        )
    ]
    if not findings:
        raise ValueError(f"{unit.output} has no kernel")
    return findings


def without_matrix_cores(units: list[Unit], findings: list[Finding]) -> list[str]:
    users = {unit.source.stem for unit in units if "platform/matrix" in unit.source.read_text()}
    built = {(found.instance, found.target) for found in findings if found.instance in users}
    served = {(found.instance, found.target) for found in findings if found.has_matrix_instructions}
    return [f"{name} on {target}: no matrix instruction" for name, target in sorted(built - served)]


def print_goals(findings: list[Finding], lists_kernels: bool) -> None:
    for index, goal in enumerate(GOALS):
        print(f"{goal.title}: at {'most' if goal.is_upper_bound else 'least'} {goal.bound:g}")
        groups = defaultdict(list)
        for found in findings:
            value = found.values[index]
            if value is not None and (lists_kernels or found.target in REPORTED_TARGETS):
                name = f"{found.instance} {found.kernel}" if lists_kernels else found.template
                groups[name, found.target].append(value)
        everything = [value for values in groups.values() for value in values]
        print(f"  met by {sum(map(goal.is_met_by, everything))} of {len(everything)} kernels")
        for (name, target), values in sorted(groups.items()):
            missed = [value for value in values if not goal.is_met_by(value)]
            if lists_kernels:
                print(f"  {'missed' if missed else 'met':6} {values[0]:6.3g}  {target} {name}")
            elif missed:
                worst = max(missed) if goal.is_upper_bound else min(missed)
                share = f"{len(missed)} of {len(values)}"
                print(f"  {name} on {target}: {share} miss it, at worst with {worst:.3g}")


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m tests.disassembly", description=__doc__)
    parser.add_argument(
        "build", type=Path, help="the folder of a finished build, such as build/amd"
    )
    parser.add_argument("glob", nargs="?", help="only these instances, with each kernel's counts")
    arguments = parser.parse_args()
    try:
        units = find_units(arguments.build, arguments.glob or "*")
        if not units:
            raise ValueError(f"{arguments.build} has no such instance")
        with ProcessPoolExecutor() as pool:
            findings = [found for each in pool.map(examine, units) for found in each]
    except (OSError, ValueError) as error:
        print(error, file=sys.stderr)
        return 2
    print_goals(findings, arguments.glob is not None)
    faults = without_matrix_cores(units, findings) + [
        f"{found.instance} {found.kernel} on {found.target}: {fault}"
        for found in findings
        for fault in found.faults
    ]
    print(*faults, f"{len(faults)} broken rules in {len(findings)} kernels", sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
