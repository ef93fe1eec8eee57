"""Pairs Kiln's chosen instances with the best peers, and sums up each suite."""

from dataclasses import dataclass, field
from statistics import geometric_mean

from .results import KilnRow, PeersRow


@dataclass(frozen=True)
class Pair:
    problem: str
    kiln_us: float
    floor_us: float | None
    peer: str
    peer_us: float
    verified: bool

    @property
    def speed_up(self) -> float:
        return self.peer_us / self.kiln_us


@dataclass
class Suite:
    """The summary figures need at least one pair."""

    pairs: list[Pair] = field(default_factory=list)
    left_out: int = 0

    @property
    def mean_speed_up(self) -> float:
        return geometric_mean(pair.speed_up for pair in self.pairs)

    @property
    def worst(self) -> Pair:
        return min(self.pairs, key=lambda pair: pair.speed_up)

    @property
    def mean_over_floor(self) -> float | None:
        """None unless every line has a floor: a mean of only some lines would mislead."""
        ratios = [pair.kiln_us / pair.floor_us for pair in self.pairs if pair.floor_us]
        return geometric_mean(ratios) if len(ratios) == len(self.pairs) else None


@dataclass
class Comparison:
    kiln_devices: list[str]
    peer_devices: list[str]
    suites: dict[str, Suite] = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)


def compare(kiln_rows: list[KilnRow], peers_rows: list[PeersRow]) -> Comparison:
    """Follows kiln-bench's order of lines, since the peers' rows are written as they finish."""
    chosen: dict[str, list[KilnRow]] = {row.problem: [] for row in kiln_rows}
    for kiln_row in kiln_rows:
        if kiln_row.chosen:
            chosen[kiln_row.problem].append(kiln_row)
    position = {problem: index for index, problem in enumerate(chosen)}
    comparison = Comparison(
        kiln_devices=sorted({row.device for row in kiln_rows if row.device}),
        peer_devices=sorted({row.device for row in peers_rows if row.device}),
    )
    for row in sorted(peers_rows, key=lambda row: position.get(row.problem, len(position))):
        suite = comparison.suites.setdefault(row.suite, Suite())
        outcome = _pair(chosen.get(row.problem, []), row)
        if isinstance(outcome, Pair):
            suite.pairs.append(outcome)
        else:
            suite.left_out += 1
            comparison.faults.append(f"{outcome}: {row.problem}")
    measured = {row.problem for row in peers_rows}
    comparison.faults += [
        f"missing from the peers' results: {problem}"
        for problem in chosen
        if problem not in measured
    ]
    return comparison


def _pair(chosen: list[KilnRow], peers: PeersRow) -> Pair | str:
    """Returns the pair, or why there is none. A repeated line counts by its first time."""
    if not chosen:
        return "Kiln's chosen instance is missing"
    for row in chosen:
        if row.status not in ("pass", "unchecked"):
            return f"Kiln's chosen instance has the status '{row.status}'"
    kiln = chosen[0]
    if kiln.time_us is None:
        return "Kiln's chosen instance was not timed"
    if not peers.times_us:
        return "no peer was timed"
    peer, peer_us = min(peers.times_us.items(), key=lambda item: item[1])
    return Pair(peers.problem, kiln.time_us, kiln.floor_us, peer, peer_us, kiln.status == "pass")
