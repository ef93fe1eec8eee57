"""Writes the CSV file by kiln-bench's rules, which docs/bench.md has under "Output files"."""

import os
import shutil
import sys
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from types import TracebackType
from typing import TextIO

from .errors import PeersError

_SIGNATURE = b"suite,problem,cudnn_us,"


def check_output(path: Path, inputs: Sequence[Path]) -> None:
    """Refuses an input, and any other file that is not an earlier run's."""
    if not path.is_file():
        return
    if any(path.samefile(other) for other in inputs):
        raise PeersError(f"the output would overwrite {path}, which is an input")
    with path.open("r+b") as file:  # Which also refuses a file that is read-only.
        start = file.read(512)
    if start and _SIGNATURE not in start:
        raise PeersError(
            f"the output would overwrite {path}, which is not a CSV file of the peers'; "
            "name another, or remove it"
        )


class Output:
    """An earlier file gives way only to a run that ends by itself and has set `has_results`."""

    def __init__(self, path: Path) -> None:
        self.has_results = False
        self._target = path.resolve()
        self._draft: Path | None = None
        if path.is_file() and path.stat().st_size > 0:
            # A draft that is there already has an interrupted run's rows, and stays.
            names = (Path(f"{self._target}.partial{number or ''}") for number in count())
            self._draft = next(name for name in names if not os.path.lexists(name))
            self._draft.touch(exist_ok=False)
            shutil.copymode(path, self._draft)
        self.file: TextIO = (self._draft or path).open("a", encoding="utf-8", newline="")

    def __enter__(self) -> "Output":
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        with self.file:
            if self._draft is None:
                return
            if not self.has_results:
                self._draft.unlink()
            elif error is None:
                self.file.flush()
                os.fsync(self.file.fileno())
                self._draft.replace(self._target)
            else:
                message = f"{self._target} is as it was; this run's rows are in {self._draft}"
                print(message, file=sys.stderr)
