"""The two CSV formats: kiln-bench's, which is read, and the peers', which is also written."""

import csv
import io
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from .errors import PeersError
from .suite import Line

PEER_COLUMNS = {"cudnn": "cudnn_us", "eager": "eager_us", "compile": "compile_us"}


@dataclass(frozen=True)
class KilnRow:
    problem: str
    chosen: bool
    status: str
    time_us: float | None
    floor_us: float | None
    device: str


@dataclass(frozen=True)
class PeersRow:
    suite: str
    problem: str
    times_us: dict[str, float]
    device: str


class PeersWriter:
    """Flushes every row, so that an interrupted run keeps what it measured."""

    def __init__(self, file: TextIO) -> None:
        self._file = file
        self._write(["suite", "problem", *PEER_COLUMNS.values(), "device"])

    def write(self, line: Line, times_us: dict[str, float], device: str) -> None:
        cells = [f"{times_us[peer]:.2f}" if peer in times_us else "" for peer in PEER_COLUMNS]
        self._write([line.suite, line.problem, *cells, device])

    def _write(self, cells: list[str]) -> None:
        csv.writer(self._file, lineterminator="\n").writerow(cells)
        self._file.flush()


def read_kiln(path: Path) -> list[KilnRow]:
    return [
        KilnRow(
            problem=_problem(row),
            chosen=row["chosen"] == "1",
            status=row["status"],
            time_us=_time(place, row, "time_us"),
            floor_us=_time(place, row, "floor_us"),
            device=row.get("device", ""),
        )
        for place, row in _rows(path, ["problem", "chosen", "status", "time_us", "floor_us"])
    ]


def read_peers(path: Path) -> list[PeersRow]:
    rows = []
    for place, row in _rows(path, ["suite", "problem", *PEER_COLUMNS.values()]):
        cells = {peer: _time(place, row, column) for peer, column in PEER_COLUMNS.items()}
        times_us = {peer: time for peer, time in cells.items() if time is not None}
        rows.append(PeersRow(row["suite"], _problem(row), times_us, row.get("device", "")))
    if not rows:
        raise PeersError(f"{path}: holds no rows")
    return rows


def _rows(path: Path, columns: list[str]) -> Iterator[tuple[str, dict[str, str]]]:
    """Yields each row with its place, FILE:LINE. Empty rows and titles are passed over."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        found = re.search(r"^.*\bproblem\b.*[,;\t].*$", text, re.IGNORECASE | re.MULTILINE)
        start = found.start() if found else 0
        titles = text.count("\n", 0, start)
        separator = max(",;\t", key=(found[0] if found else "").count)
        reader = csv.reader(io.StringIO(text[start:]), delimiter=separator, skipinitialspace=True)
        header = [cell.strip().lower() for cell in next(reader, [])]
        if missing := [column for column in columns if column not in header]:
            raise PeersError(f"{path}:{titles + 1}: missing the column(s) {', '.join(missing)}")
        for written in reader:
            cells, place = [cell.strip() for cell in written], f"{path}:{titles + reader.line_num}"
            if any(cells) and len(cells) != len(header):
                raise PeersError(f"{place}: expected one cell for each column of the header")
            if any(cells):
                yield place, dict(zip(header, cells, strict=True))
    except (UnicodeDecodeError, csv.Error) as error:
        raise PeersError(f"{path}: not a CSV file ({error})") from error


def _problem(row: dict[str, str]) -> str:
    return " ".join(row["problem"].split())


def _time(place: str, row: dict[str, str], column: str) -> float | None:
    """An empty cell, a zero and a NaN all mean that nothing was measured."""
    try:
        value = float(row[column] or 0)
    except ValueError:
        value = -1
    if value < 0 or math.isinf(value):
        raise PeersError(f"{place}: {column} is '{row[column]}', expected a time in microseconds")
    return value if value > 0 else None
