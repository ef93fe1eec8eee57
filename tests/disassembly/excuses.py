"""Reads excuses.yaml: the kernels that may miss a count, by how much, and why."""

from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

import yaml

from tests.disassembly.checks import COUNTS

PATH = Path(__file__).with_name("excuses.yaml")


@dataclass(frozen=True)
class Excuse:
    count: str
    kernels: str  # a glob on "INSTANCE KERNEL CHIP"
    bound: float
    reason: str

    def covers(self, count: str, kernel: str, value: float) -> bool:
        return (
            count == self.count
            and fnmatchcase(kernel, self.kernels)
            and COUNTS[count].is_within(value, self.bound)
        )


def read_excuses(text: str) -> list[Excuse]:
    excuses = []
    for count, entries in yaml.safe_load(text).items():
        if count not in COUNTS:
            raise ValueError(f"there is no count '{count}'; use one of: {', '.join(COUNTS)}")
        for entry in entries:
            if set(entry) != {"reason", "bound", "kernels"} or not entry["reason"]:
                raise ValueError(f"an excuse for {count} needs a reason, a bound and kernels")
            excuses += [
                Excuse(count, kernels, entry["bound"], entry["reason"])
                for kernels in entry["kernels"]
            ]
    return excuses
