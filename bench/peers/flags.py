"""Splits a problem line into flags, and remembers which of them have been understood."""

import math
from collections.abc import Collection, Iterator

from .errors import ProblemError

# kiln-bench's run flags that say how Kiln is run or checked, and leave the problem as it is.
_RUN_FLAGS = (
    "--instance", "--split-k", "--workspace-limit", "--no-verify", "--no-time", "--init", "--seed",
    "--guard", "--inputs", "--dump", "--print", "--explain",
)  # fmt: skip


def _words(problem: str) -> Iterator[str]:
    """As kiln-bench splits a line: in any letter case, with quotes, and with --name=value."""
    for written in problem.lower().split():
        is_quoted = len(written) > 1 and written[0] == written[-1] and written[0] in "'\""
        word = written[1:-1] if is_quoted else written
        yield from word.split("=", 1) if word.startswith("--") else [word]


class Flags:
    """Each accessor consumes its flag, so that `finish` can refuse whatever nobody asked for."""

    def __init__(self, problem: str) -> None:
        self.operation, *words = _words(problem)
        self._unread: dict[str, list[str | None]] = {}
        while words:
            name = words.pop(0)
            if not name.startswith("--"):
                raise ProblemError(f"expected a flag, not '{name}'")
            has_value = bool(words) and not words[0].startswith("--")
            self._unread.setdefault(name, []).append(words.pop(0) if has_value else None)
        for name in _RUN_FLAGS:
            self._unread.pop(name, None)

    def switch(self, name: str) -> bool:
        values = self._unread.pop(name, [])
        if any(values):
            raise ProblemError(f"{name} takes no value")
        return bool(values)

    def repeated(self, name: str) -> list[str]:
        values = self._unread.pop(name, [])
        if None in values:
            raise ProblemError(f"{name} needs a value")
        return [value for value in values if value is not None]

    def optional(self, name: str) -> str | None:
        values = self.repeated(name)
        if len(values) > 1:
            raise ProblemError(f"{name} is given {len(values)} times")
        return values[0] if values else None

    def text(self, name: str, default: str | None = None) -> str:
        """A flag without a default is required, here and in the accessors below."""
        value = self.optional(name) or default
        if value is None:
            raise ProblemError(f"{name} is required")
        return value

    def choice(self, name: str, choices: Collection[str], default: str | None = None) -> str:
        value = self.text(name, default)
        if value not in choices:
            raise ProblemError(f"{name} {value}: the peers can run only {', '.join(choices)}")
        return value

    def integers(
        self,
        name: str,
        default: tuple[int, ...] | None = None,
        *,
        count: int | None = None,
        least: int = 1,
    ) -> tuple[int, ...]:
        if default is not None and name not in self._unread:
            return default
        text = self.text(name)
        words = text.split(",")
        if not all(word.isdecimal() and int(word) >= least for word in words):
            raise ProblemError(f"{name} {text}: expected integers of at least {least}")
        if count is not None and len(words) != count:
            raise ProblemError(f"{name} {text}: expected {count} value(s), not {len(words)}")
        return tuple(int(word) for word in words)

    def finish(self) -> None:
        if self._unread:
            names = ", ".join(self._unread)
            raise ProblemError(f"{names}: the peers have no equivalent for {self.operation}")


def finite_number(name: str, text: str) -> float:
    """Reads `text`, the value of the flag `name`."""
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise ProblemError(f"{name}: expected a finite number, not '{text}'")
    return value
