"""Expands entries into named instances, and checks each one against its template's limits."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from codegen.catalog import Entry
from codegen.environment import Expression
from codegen.library import Setting
from codegen.slots import Slot
from codegen.targets import TARGETS, DType

MOST_INSTANCES = 4096


@dataclass(frozen=True)
class Instance:
    name: str
    entry: Entry
    signature: str
    types: Mapping[str, DType]
    settings: Mapping[str, Setting]
    derived: Mapping[str, object]
    targets: tuple[str, ...]
    skipped_targets: tuple[str, ...] = ()  # which a spread build plans for, but does not compile

    @property
    def slots(self) -> dict[int, Slot]:
        """Those that hold a function, by their index in the operation."""
        return {
            parameter.slot.index: slot
            for name, parameter in self.entry.template.parameters.items()
            if parameter.slot is not None and isinstance(slot := self.settings[name], Slot) and slot
        }

    def variables(self) -> dict[str, object]:
        """What a template and the expressions beside it can use."""
        known = {"instance": self, "operation": self.entry.operation.name, "types": self.types}
        return {**known, **self.settings, **self.derived}


def _name(entry: Entry, signature: str, settings: Mapping[str, Setting]) -> str:
    tags = [
        f"{parameter.tag}{settings[name]}"
        for name, parameter in entry.template.parameters.items()
        if not parameter.is_default(settings[name])
    ]
    return "_".join([entry.operation.name, entry.template.name, signature, *tags])


def _targets_for(expression: Expression, entry: Entry) -> tuple[str, ...]:
    """Those on which it may come out differently."""
    is_one_enough = len(entry.targets) == 1 or not expression.reads_target
    return entry.targets[:1] if is_one_enough else entry.targets


def _derive(entry: Entry, key: str, known: Mapping[str, object]) -> object:
    """An instance is one source for all its targets, so they must agree on the value."""
    expression = entry.template.derived[key]
    first, *others = _targets_for(expression, entry)
    value = expression.evaluate(**known, target=TARGETS[first])
    for name in others:
        if (other := expression.evaluate(**known, target=TARGETS[name])) != value:
            raise entry.source.error(
                f"{key} would be {value} on {first} but {other} on {name}; list fewer targets"
            )
    return value


def _instances(entry: Entry) -> Iterator[Instance]:
    for signature, *values in itertools.product(entry.types, *entry.choices.values()):
        settings = dict(zip(entry.choices, values, strict=True))
        types = entry.operation.signatures[str(signature)]
        derived: dict[str, object] = {}
        for key in entry.template.derived:
            known = {"operation": entry.operation.name, "types": types, **settings, **derived}
            derived[key] = _derive(entry, key, known)
        name = _name(entry, str(signature), settings)
        yield Instance(name, entry, str(signature), types, settings, derived, entry.targets)


def _check_limits(instance: Instance) -> None:
    entry = instance.entry
    for rule in entry.template.rules:
        for name in _targets_for(rule.holds, entry):
            variables = instance.variables() | {"target": TARGETS[name]}
            if not rule.holds.evaluate(**variables):
                raise entry.place_of(rule.blame).error(rule.message.render(variables).strip())
    shared_bytes = instance.derived.get("shared_bytes", 0)
    for target in (TARGETS[name] for name in instance.targets):
        if isinstance(shared_bytes, int) and shared_bytes > target.shared_bytes:
            raise entry.source.error(
                f"{instance.name} needs {shared_bytes} bytes of shared memory, but {target.name} "
                f"has {target.shared_bytes}; use smaller values, or list other targets"
            )


def _check_count(entries: list[Entry]) -> None:
    total = 0
    for entry in entries:
        total += entry.instance_count()
        if total > MOST_INSTANCES:
            raise entry.source.error(
                f"this entry expands to {entry.instance_count()} instances, which takes the "
                f"catalog past the limit of {MOST_INSTANCES}; shorten its lists"
            )


def expand(entries: list[Entry]) -> list[Instance]:
    _check_count(entries)
    named: dict[str, Instance] = {}
    for entry in entries:
        for instance in _instances(entry):
            _check_limits(instance)
            if instance.name in named:
                raise entry.source.error(
                    f"{instance.name} also comes from the entry at line "
                    f"{named[instance.name].entry.source.line}; drop those values from one of "
                    "the two, or merge their targets and ranks"
                )
            named[instance.name] = instance
    return list(named.values())
