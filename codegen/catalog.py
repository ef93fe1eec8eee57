"""Reads a catalog and checks each key and value by itself."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from codegen.document import Value, read_document
from codegen.functions import read_optional, read_vocabulary
from codegen.library import Library, Operation, Setting, Template, read_targets
from codegen.slots import SlotRules, Vocabulary, holding
from codegen.steps import Function

VERSION = 1


@dataclass(frozen=True)
class Entry:
    """One item of the catalog: a template, and the values whose cross product it stands for."""

    operation: Operation
    template: Template
    ranks: tuple[int, ...]
    targets: tuple[str, ...]
    types: tuple[Setting, ...]
    choices: Mapping[str, tuple[Setting, ...]]
    source: Value
    fields: Mapping[str, Value]

    def instance_count(self) -> int:
        return len(self.types) * math.prod(map(len, self.choices.values()))

    def place_of(self, key: str) -> Value:
        return self.fields.get(key, self.source)


@dataclass(frozen=True)
class Catalog:
    functions: tuple[Function, ...]
    entries: list[Entry]


def _read_all(value: Value, read: Callable[[Value], Iterable[Setting]]) -> tuple[Setting, ...]:
    settings: dict[Setting, None] = {}
    for item in value.alternatives():
        for setting in read(item):
            if setting in settings:
                raise item.error(f"{value.label} lists {setting} twice; remove one")
            settings[setting] = None
    return tuple(settings)


def _read_distinct(value: Value, read: Callable[[Value], Setting]) -> tuple[Setting, ...]:
    return _read_all(value, lambda item: [read(item)])


def _read_ranks(value: Value | None, operation: Operation) -> tuple[int, ...]:
    if value is None:
        return operation.ranks
    choices = [str(rank) for rank in operation.ranks]
    return tuple(sorted({int(item.word(choices)) for item in value.alternatives()}))


def _read_entry_targets(value: Value | None, template: Template) -> tuple[str, ...]:
    if value is None:
        return template.targets
    targets = read_targets(value)
    for target in targets:
        if target not in template.targets:
            raise value.error(
                f"{template.name} cannot be built for {target}; "
                f"use some of: {', '.join(template.targets)}"
            )
    return targets


def _read_slots(value: Value, rules: SlotRules, known: Vocabulary) -> tuple[Setting, ...]:
    return _read_all(value, lambda item: rules.read(item.text("a function"), item, known))


def _read_entry(source: Value, operation: Operation, known: Vocabulary) -> Entry:
    kernel = source.mapping(required=["kernel"])["kernel"]
    template = operation.templates[kernel.word(operation.templates)]
    parameters = template.parameters
    fields = source.mapping(
        allowed=["kernel", "types", "ranks", "targets", *parameters],
        required=["types", *(name for name in parameters if parameters[name].is_required)],
    )
    choices: dict[str, tuple[Setting, ...]] = {}
    for name, parameter in parameters.items():
        rules = parameter.slot
        if rules is not None and name in fields:
            choices[name] = _read_slots(fields[name], rules, known)
        elif rules is not None and parameter.default is not None:
            choices[name] = tuple(rules.read(str(parameter.default), source, known))
        elif rules is not None:
            own = (known.functions[word] for word in known.own)
            suited = (each for each in own if rules.suits.evaluate(function=each))
            choices[name] = tuple(map(holding, suited))
        elif name in fields:
            choices[name] = _read_distinct(fields[name], parameter.read)
        elif parameter.default is not None:
            choices[name] = (parameter.default,)
    return Entry(
        operation=operation,
        template=template,
        ranks=_read_ranks(fields.get("ranks"), operation),
        targets=_read_entry_targets(fields.get("targets"), template),
        types=_read_distinct(fields["types"], lambda item: item.word(template.types)),
        choices=choices,
        source=source,
        fields=fields,
    )


def read_catalog(path: Path, library: Library) -> Catalog:
    document = read_document(path, "the catalog")
    version = document.mapping(required=["version"])["version"]
    if version.integer() != VERSION:
        raise version.error(
            f"version {version.integer()} is not one that this release reads; use {VERSION}"
        )
    sections = document.mapping(["version", "functions", *library.operations])
    known = read_vocabulary(read_optional(sections, "functions"), library.functions)
    entries = [
        _read_entry(source, operation, known)
        for name, operation in library.operations.items()
        if name in sections
        for source in sections[name].sequence("the entry")
    ]
    return Catalog(tuple(known.functions.values()), entries)
