"""What the checks find in each kernel, and the verdict on a whole build."""

from collections.abc import Iterator
from dataclasses import dataclass

from tests.disassembly.checks import COUNTS, broken_rules, take_counts
from tests.disassembly.kernel import Kernel


@dataclass(frozen=True)
class Finding:
    kernel: str  # as "INSTANCE KERNEL CHIP"
    broken_rules: list[str]
    counts: dict[str, float]

    @classmethod
    def of(cls, kernel: Kernel) -> "Finding":
        name = f"{kernel.instance} {kernel.name} {kernel.target.name}"
        return cls(name, list(broken_rules(kernel)), take_counts(kernel))

    @property
    def misses(self) -> dict[str, float]:
        return {
            key: value for key, value in self.counts.items() if not COUNTS[key].is_within(value)
        }


def faults(findings: list[Finding]) -> Iterator[str]:
    for found in findings:
        yield from (f"{found.kernel}: {rule}" for rule in found.broken_rules)
        for key, value in found.misses.items():
            count = COUNTS[key]
            wanted = f"{key}: {count.spell()}"
            yield f"{found.kernel}: {value:.3g} {count.title} ({wanted})"


def summary(findings: list[Finding]) -> Iterator[str]:
    for key, count in COUNTS.items():
        counted = sum(key in found.counts for found in findings)
        met = counted - sum(key in found.misses for found in findings)
        yield f"{met:4} of {counted:4} kernels have {count.spell()} {count.title}"
