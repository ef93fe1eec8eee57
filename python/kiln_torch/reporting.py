"""What ran where, and why."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from . import native


class Row(NamedTuple):
    operation: str
    place: str  # "Kiln", "PyTorch" or, counted once as the graph is compiled, "Inductor"
    calls: int
    reason: str  # on Kiln, the instance that ran
    example: str  # the first call's input


class Report(list[Row]):
    """Rows that print as a table."""

    def __repr__(self) -> str:
        if not self:
            return "No converted network has run a convolution, a norm or a pooling."
        header = ("operation", "ran on", "calls", "instance or reason", "first input")
        lines = [header, *(tuple(map(str, row)) for row in self)]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


_rows: dict[tuple[str, str, str], Row] = {}
_runs: Counter[str] = Counter()


def count(new: Row) -> None:
    key = new.operation, new.place, new.reason
    old = _rows.get(key)
    _rows[key] = new if old is None else old._replace(calls=old.calls + new.calls)
    if new.place == "Kiln":
        _runs[f"{new.operation}_run"] += new.calls


def _collect() -> None:
    for row in native.take_calls():
        count(Row._make(row))


def report(*, reset: bool = False) -> Report:
    """Every call that converted networks have offered to Kiln. `reset` then starts a new count."""
    _collect()
    rows = Report(sorted(_rows.values(), key=lambda row: (row.operation, row.place, -row.calls)))
    if reset:
        _rows.clear()
    return rows


class _Runs(Mapping[str, int]):
    """A Counter of the library's runs, as in "pool_fwd_run", that is always up to date."""

    @property
    def _counter(self) -> Counter[str]:
        _collect()
        return _runs

    def __getitem__(self, name: str) -> int:
        return self._counter[name]

    def __contains__(self, name: object) -> bool:
        return name in self._counter

    def __iter__(self) -> Iterator[str]:
        return iter(self._counter.copy())

    def __len__(self) -> int:
        return len(self._counter)

    def __sub__(self, earlier: Counter[str]) -> Counter[str]:
        return self._counter - earlier

    def __getattr__(self, name: str) -> Any:
        return getattr(self._counter, name)

    def __repr__(self) -> str:
        return repr(self._counter)


runs = _Runs()
