"""Lays a comparison out as plain text or Markdown."""

from .compare import Comparison, Pair, Suite

_HEADER = ["problem", "Kiln us", "floor us", "best peer", "peer us", "speed-up"]
_TEXT_COLUMNS = (0, 3)
_PEER_NAMES = {"cudnn": "cuDNN", "eager": "eager", "compile": "torch.compile"}
_SELF_EVIDENT_FLAGS = ("--dtype", "--layout", "--shape", "--fn", "--mode", "--stats")


def shorten(problem: str) -> str:
    """Drops the operation, the dashes, and the flags whose values speak for themselves."""
    words = problem.split()[1:]
    return " ".join(word.removeprefix("--") for word in words if word not in _SELF_EVIDENT_FLAGS)


def render(comparison: Comparison, *, markdown: bool) -> str:
    kiln_devices = ", ".join(comparison.kiln_devices) or "an unnamed device"
    peer_devices = ", ".join(comparison.peer_devices) or "an unnamed device"
    blocks = [f"Kiln on {kiln_devices}; peers on {peer_devices}."]
    for name, suite in comparison.suites.items():
        blocks.append(f"### {name}" if markdown else name)
        if suite.pairs:
            blocks.append(_table([_cells(pair) for pair in suite.pairs], markdown))
        blocks.append("\n".join(f"- {note}" if markdown else note for note in _summary(suite)))
    return "\n\n".join(blocks)


def _cells(pair: Pair) -> list[str]:
    return [
        shorten(pair.problem),
        f"{pair.kiln_us:.1f}",
        "-" if pair.floor_us is None else f"{pair.floor_us:.1f}",
        _PEER_NAMES[pair.peer],
        f"{pair.peer_us:.1f}",
        f"{pair.speed_up:.2f}",
    ]


def _table(body: list[list[str]], markdown: bool) -> str:
    widths = [max(map(len, column)) for column in zip(_HEADER, *body, strict=True)]
    rule = [
        "-" * (width - 1) + (":" if markdown and column not in _TEXT_COLUMNS else "-")
        for column, width in enumerate(widths)
    ]
    lines = []
    for row in (_HEADER, rule, *body):
        cells = [
            cell.ljust(widths[column]) if column in _TEXT_COLUMNS else cell.rjust(widths[column])
            for column, cell in enumerate(row)
        ]
        lines.append(f"| {' | '.join(cells)} |" if markdown else "  ".join(cells))
    return "\n".join(lines)


def _summary(suite: Suite) -> list[str]:
    notes = []
    if suite.pairs:
        notes.append(f"Speed-up, geometric mean: {suite.mean_speed_up:.2f}")
        notes.append(f"Worst line: {suite.worst.speed_up:.2f} ({shorten(suite.worst.problem)})")
        if suite.mean_over_floor is not None:
            notes.append(f"Time over floor, geometric mean: {suite.mean_over_floor:.2f}")
    unverified = sum(not pair.verified for pair in suite.pairs)
    if unverified:
        notes.append(f"Lines timed without verification: {unverified}")
    if suite.left_out:
        notes.append(f"Lines left out as failed or missing: {suite.left_out}")
    return notes
