"""Reads the tuning files that are compiled into the library, as runtime/tunings/parse.c does."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from codegen.document import CatalogError, quote

VERSION = ["kiln-tunings", "1"]
MOST_FILE_BYTES = 64 << 20
DEVICE = re.compile(r"\[(.+)\]\s*(#[^]]*)?")
ENTRY = re.compile(r"([0-9a-f]{16}) ([a-z0-9_]{1,200}) ([0-9]{1,9}) [0-9]+(?:\.[0-9]*)?")


@dataclass(frozen=True, order=True)
class Tuning:
    key: str
    device: bytes
    instance: str
    split: int

    def device_literal(self) -> str:
        """The name as a C string, whatever it holds."""
        plain = re.compile(r"[\w .,()/+-]", re.ASCII)
        spelled = (chr(byte) if plain.match(chr(byte)) else f"\\{byte:03o}" for byte in self.device)
        return f'"{"".join(spelled)}"'


def _read_file(path: Path) -> Iterator[tuple[int, Tuning]]:
    if path.stat().st_size > MOST_FILE_BYTES:
        raise CatalogError(path, 1, f"the file is past the limit of {MOST_FILE_BYTES} bytes")
    has_version = False
    device = None
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    for number, line in enumerate(text.split("\n"), start=1):
        words = line.partition("#")[0].lower().split()
        if not words:
            continue
        if not has_version:
            if words != VERSION:
                raise CatalogError(path, number, f"a tuning file begins with '{' '.join(VERSION)}'")
            has_version = True
        elif heading := DEVICE.fullmatch(line.strip()):
            device = heading[1].encode()
        elif (entry := ENTRY.fullmatch(" ".join(words))) and device is not None:
            yield number, Tuning(entry[1], device, entry[2], int(entry[3]))
        else:
            raise CatalogError(
                path,
                number,
                f"{quote(line)} is neither a [device] line nor, after one, an entry of key, "
                "instance, split and time; mend or remove it",
            )
    if not has_version:
        raise CatalogError(path, 1, f"a tuning file begins with '{' '.join(VERSION)}'")


def read_tunings(paths: Iterable[Path]) -> list[Tuning]:
    """In the order that the library searches. An earlier file's entry hides a later file's."""
    merged: dict[tuple[str, bytes], Tuning] = {}
    for path in paths:
        lines: dict[tuple[str, bytes], int] = {}
        for number, tuning in _read_file(path):
            first = lines.setdefault((tuning.key, tuning.device), number)
            if first != number:
                raise CatalogError(
                    path, number, f"key {tuning.key} repeats line {first} for this device; keep one"
                )
            merged.setdefault((tuning.key, tuning.device), tuning)
    return sorted(merged.values())
