"""YAML values that know their file and line, so that every complaint can point at its cause.

Scalars stay text until the reader says what it expects. YAML's own guesses (`no` is false, `010` is
eight) never apply.
"""

import contextlib
import difflib
import functools
import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import yaml

MOST_FILE_BYTES = 256 * 1024


class CatalogError(Exception):
    """Reads `FILE:LINE: what is wrong; what would be right`."""

    def __init__(self, path: Path, line: int, message: str) -> None:
        super().__init__(f"{path}:{line}: {message}")


def quote(text: str) -> str:
    return repr(text if len(text) <= 60 else text[:57] + "...")


def suggest(word: str, choices: Collection[str]) -> str:
    close = difflib.get_close_matches(word, choices, n=1)
    listed = "use one of: " + ", ".join(choices)
    return f"did you mean '{close[0]}'? Otherwise {listed}" if close else listed


@dataclass(frozen=True)
class Value:
    path: Path
    node: yaml.Node
    label: str  # what messages call it
    line: int  # of its key, if it has one

    def error(self, message: str) -> CatalogError:
        return CatalogError(self.path, self.line, message)

    def _mismatch(self, expected: str) -> CatalogError:
        if isinstance(self.node, yaml.ScalarNode):
            found = quote(self.node.value) if self.node.value else "empty"
        else:
            found = "a list" if isinstance(self.node, yaml.SequenceNode) else "a mapping"
        return self.error(f"{self.label} is {found}; it must be {expected}")

    def _child(self, node: yaml.Node, label: str, place: yaml.Node) -> "Value":
        return Value(self.path, node, label, place.start_mark.line + 1)

    def is_empty(self) -> bool:
        return not self.node.value

    def is_list(self) -> bool:
        return isinstance(self.node, yaml.SequenceNode)

    def is_mapping(self) -> bool:
        return isinstance(self.node, yaml.MappingNode)

    def text(self, expected: str = "text") -> str:
        if not isinstance(self.node, yaml.ScalarNode) or self.is_empty():
            raise self._mismatch(expected)
        return str(self.node.value)

    def word(self, choices: Collection[str]) -> str:
        word = self.text("one of: " + ", ".join(choices)).strip().lower()
        if word not in choices:
            raise self.error(f"unknown {self.label} {quote(word)}; {suggest(word, choices)}")
        return word

    def integer(self) -> int:
        expected = "a whole number of up to nine digits"
        if not re.fullmatch(r"-?[0-9]{1,9}", self.text(expected)):
            raise self._mismatch(expected)
        return int(self.node.value)

    def sequence(self, item_label: str) -> list["Value"]:
        """A list's items. A key with nothing under it is an empty list."""
        if self.is_empty():
            return []
        if not isinstance(self.node, yaml.SequenceNode):
            raise self._mismatch("a list, each item starting with '- '")
        return [self._child(item, item_label, item) for item in self.node.value]

    def alternatives(self) -> list["Value"]:
        """One value, or a list of at least one."""
        if not isinstance(self.node, yaml.SequenceNode):
            return [self]
        if self.is_empty():
            raise self.error(f"{self.label} is an empty list; give at least one value")
        return self.sequence(self.label)

    def mapping(
        self, allowed: Collection[str] | None = None, required: Collection[str] = ()
    ) -> dict[str, "Value"]:
        """A mapping's values under their keys in lower case."""
        if not isinstance(self.node, yaml.MappingNode):
            raise self._mismatch("a mapping of 'key: value' lines")
        fields: dict[str, Value] = {}
        for key_node, value_node in self.node.value:
            key = self._child(key_node, "key", key_node)
            name = key.text("a name").lower() if allowed is None else key.word(allowed)
            if name in fields:
                raise key.error(
                    f"key {quote(name)} is repeated from line {fields[name].line}; "
                    "keep one, with a list if it needs several values"
                )
            fields[name] = self._child(value_node, name, key_node)
        for name in required:
            if name not in fields:
                raise self.error(f"{self.label} has no '{name}'; add a line '{name}: ...'")
        return fields


if yaml.__with_libyaml__:

    class _Loader(yaml.composer.Composer, yaml.CSafeLoader):
        """Parses in C, which is ten times as fast, but nests in Python, whose stack is checked."""

        def __init__(self, content: bytes) -> None:
            yaml.CSafeLoader.__init__(self, content)
            yaml.composer.Composer.__init__(self)


@functools.cache  # many descriptions extend the same few
def _compose(content: bytes) -> yaml.Node | None:
    """Complaints come from the Python parser, whose words are the same on every system."""
    if yaml.__with_libyaml__:
        with contextlib.suppress(yaml.YAMLError):
            return _Loader(content).get_single_node()
    return yaml.SafeLoader(content).get_single_node()


def read_document(path: Path, label: str) -> Value:
    with path.open("rb") as file:
        content = file.read(MOST_FILE_BYTES + 1)
    if len(content) > MOST_FILE_BYTES:
        raise CatalogError(
            path, 1, f"the file is over {MOST_FILE_BYTES} bytes; use lists to shorten it"
        )
    try:
        node = _compose(content)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        cause = ", ".join(part for part in (error.context, error.problem) if part)
        remedy = "check the indentation (spaces, no tabs), brackets and quotes"
        raise CatalogError(path, line, f"not valid YAML: {cause}; {remedy}") from error
    except yaml.reader.ReaderError as error:
        line = content.count(b"\n", 0, error.position) + 1
        raise CatalogError(path, line, f"{error.reason}; save the file as UTF-8 text") from error
    except RecursionError as error:
        raise CatalogError(path, 1, "lists are nested too deeply; flatten them") from error
    if node is None:
        raise CatalogError(path, 1, f"{label} is empty; see instances.yaml for its form")
    return Value(path, node, label, node.start_mark.line + 1)
