"""Orders measured lines by the time that they lose."""

from collections.abc import Callable, Iterator
from statistics import geometric_mean

from ..peers.compare import Pair

# A line that has less of the best peer's speed than this counts as slower than it.
_LEVEL = 0.9


def _summary(title: str, pairs: list[Pair]) -> str:
    speed_ups = [pair.speed_up for pair in pairs]
    level = sum(speed_up >= _LEVEL for speed_up in speed_ups) / len(pairs)
    mean, least = geometric_mean(speed_ups), min(speed_ups)
    return f"{len(pairs):5} {mean:8.2f} {least:6.2f} {level:14.1%}  {title}"


def _kind(pair: Pair) -> str:
    operation, *words = pair.problem.split()
    layout = words[words.index("--layout") + 1] if "--layout" in words[:-1] else ""
    return f"{operation} {layout}".rstrip()


def _losses(
    pairs: list[Pair], name: str, goal: Callable[[Pair], float | None], top: int, relative: bool
) -> Iterator[str]:
    losers = [(pair, time) for pair in pairs if (time := goal(pair)) and pair.kiln_us > time]
    losers.sort(
        key=lambda loser: loser[0].kiln_us / loser[1] if relative else loser[0].kiln_us - loser[1],
        reverse=True,
    )
    yield f"\nSlower than the {name}: {len(losers)} line(s)"
    yield f"{'lost us':>9} {'times':>6} {'Kiln us':>9}  problem"
    for pair, time in losers[:top]:
        lost, ratio = pair.kiln_us - time, pair.kiln_us / time
        yield f"{lost:9.1f} {ratio:6.2f} {pair.kiln_us:9.1f}  {pair.problem}"


def rank(pairs: list[Pair], top: int, relative: bool) -> Iterator[str]:
    yield f"lines speed-up  least  {_LEVEL} or better"
    yield _summary("all", pairs)
    for kind in sorted({_kind(pair) for pair in pairs}):
        yield _summary(kind, [pair for pair in pairs if _kind(pair) == kind])
    yield from _losses(pairs, "best peer", lambda pair: pair.peer_us, top, relative)
    yield from _losses(pairs, "floor", lambda pair: pair.floor_us, top, relative)
