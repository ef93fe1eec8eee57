"""A seeded, uniform sample of problem lines."""

import random
import re
from collections.abc import Iterable

from ..peers.errors import PeersError

# Flags that leave a line the same problem for a tuner: the type, and values that are the default.
_IMMATERIAL = re.compile(r"dtype .*|(stride|dilation) 1(,1)*|pad 0(,0)*|groups 1")


def _identity(problem: str) -> frozenset[str]:
    flags = (" ".join(flag.split()) for flag in problem.lower().replace("=", " ").split("--"))
    return frozenset(flag for flag in flags if not _IMMATERIAL.fullmatch(flag))


def draw(problems: Iterable[str], count: int, seed: int, excluded: Iterable[str]) -> list[str]:
    """The order of `problems` and repeats among them change nothing."""
    seen = {_identity(problem) for problem in excluded}
    unseen = sorted({problem for problem in problems if _identity(problem) not in seen})
    if count > len(unseen):
        raise PeersError(f"--count {count}: there are only {len(unseen)} problems to draw from")
    return sorted(random.Random(seed).sample(unseen, count))
