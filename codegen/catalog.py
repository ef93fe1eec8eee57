"""Reads a catalog and checks each key and value by itself."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from codegen.document import Value, read_document
from codegen.functions import Function, read_functions
from codegen.library import Expression, Library, Operation, Setting, Template, read_targets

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


def _read_distinct(value: Value, read: Callable[[Value], Setting]) -> tuple[Setting, ...]:
    settings: dict[Setting, None] = {}
    for item in value.alternatives():
        setting = read(item)
        if setting in settings:
            raise item.error(f"{value.label} lists {setting} twice; remove one")
        settings[setting] = None
    return tuple(settings)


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


def _read_function_choices(
    value: Value | None, suits: Expression, functions: Mapping[str, Function]
) -> tuple[Setting, ...]:
    """An entry that names no function stands for all that suit its template."""

    def read(item: Value) -> Function:
        function = functions[item.word(functions)]
        if not suits(function=function):
            raise item.error(f"{function} does not suit this template; leave it to another")
        return function

    if value is None:
        return tuple(function for function in functions.values() if suits(function=function))
    return _read_distinct(value, read)


def _read_entry(source: Value, operation: Operation, functions: Mapping[str, Function]) -> Entry:
    kernel = source.mapping(required=["kernel"])["kernel"]
    template = operation.templates[kernel.word(operation.templates)]
    parameters = template.parameters
    fields = source.mapping(
        allowed=["kernel", "types", "ranks", "targets", *parameters],
        required=["types", *(name for name in parameters if parameters[name].is_required)],
    )
    choices: dict[str, tuple[Setting, ...]] = {}
    for name, parameter in parameters.items():
        if parameter.suits is not None:
            choices[name] = _read_function_choices(fields.get(name), parameter.suits, functions)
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
    functions = read_functions(sections.get("functions"))
    entries = [
        _read_entry(source, operation, functions)
        for name, operation in library.operations.items()
        if name in sections
        for source in sections[name].sequence("the entry")
    ]
    return Catalog(tuple(functions.values()), entries)
