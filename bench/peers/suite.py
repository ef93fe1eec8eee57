"""Reads suite files: one problem a line, with `#` comments."""

from dataclasses import dataclass
from pathlib import Path

from .errors import PeersError


@dataclass(frozen=True)
class Line:
    path: Path
    number: int
    problem: str

    @property
    def suite(self) -> str:
        return self.path.stem

    @property
    def place(self) -> str:
        return f"{self.path}:{self.number}"


def read_suite(path: Path) -> list[Line]:
    """Returns each problem as written, less its comment and the space around it."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise PeersError(f"{path}: not UTF-8 text ({error.reason})") from error
    problems = (written.partition("#")[0].strip() for written in text.split("\n"))
    lines = [Line(path, number, problem) for number, problem in enumerate(problems, 1) if problem]
    if not lines:
        raise PeersError(f"{path}: holds no problem")
    return lines
