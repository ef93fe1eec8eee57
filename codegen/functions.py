"""The catalog's `functions` section. Any template can take one of them as a parameter."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from codegen.document import Value, quote
from codegen.expression import NUMBER, Parser, Step, Steps, check_magnitude

# As in runtime/core/function.h.
MOST_INPUTS = 8
MOST_OUTPUTS = 4
MOST_SCALARS = 8
MOST_NAME_LENGTH = 40


@dataclass(frozen=True)
class Function:
    name: str
    inputs: tuple[str, ...]
    scalars: tuple[tuple[str, float], ...]  # each with its default
    outputs: tuple[str, ...]
    steps: tuple[Step, ...]
    results: tuple[int, ...]  # the step that has each output's value

    def __str__(self) -> str:
        return self.name


def _check_name(name: str, place: Value, taken: Collection[str] = ()) -> None:
    if not re.fullmatch(r"[a-z][a-z0-9_]*", name) or len(name) > MOST_NAME_LENGTH:
        raise place.error(
            f"{quote(name)} is not a name; use a letter and then letters, digits or '_', "
            f"{MOST_NAME_LENGTH} at most"
        )
    if name in taken:
        raise place.error(f"the function already has something called '{name}'; rename one")


def _check_count(value: Value, count: int, least: int, most: int) -> None:
    if not least <= count <= most:
        raise value.error(f"the function has {count} {value.label}; give it {least} to {most}")


def _read_default(value: Value) -> float:
    text = value.text("a number, which is the scalar's default").lower()
    if not re.fullmatch(rf"[-+]?{NUMBER}", text):
        raise value.error(f"the default of {value.label} is {quote(text)}; it must be a number")
    return check_magnitude(value, text)


def _read_function(name: str, source: Value) -> Function:
    _check_name(name, source)
    fields = source.mapping(["inputs", "scalars", "outputs"], required=["inputs", "outputs"])
    inputs = fields["inputs"].alternatives()
    outputs = fields["outputs"].mapping()
    _check_count(fields["inputs"], len(inputs), 1, MOST_INPUTS)
    _check_count(fields["outputs"], len(outputs), 1, MOST_OUTPUTS)
    scalars: dict[str, Value] = {}
    if "scalars" in fields and not fields["scalars"].is_empty():
        scalars = fields["scalars"].mapping()
        _check_count(fields["scalars"], len(scalars), 0, MOST_SCALARS)

    named_inputs = [(item.text("a name").lower(), item) for item in inputs]
    names: dict[str, Step] = {}
    for kind, items in (("input", named_inputs), ("scalar", list(scalars.items()))):
        for index, (word, place) in enumerate(items):
            _check_name(word, place, names)
            names[word] = Step(kind, (index,))

    steps = Steps()
    results = []
    for word, expression in outputs.items():
        _check_name(word, expression, names)
        results.append(Parser(expression, names, steps).parse())
        names[word] = list(steps.places)[results[-1]]
    for word, place in [*named_inputs, *scalars.items()]:
        if names[word] not in steps.places:
            raise place.error(f"no output of {name} uses '{word}'; use it, or remove it")
    return Function(
        name=name,
        inputs=tuple(word for word, _ in named_inputs),
        scalars=tuple((word, _read_default(value)) for word, value in scalars.items()),
        outputs=tuple(outputs),
        steps=tuple(steps.places),
        results=tuple(results),
    )


def read_functions(section: Value | None) -> dict[str, Function]:
    if section is None or section.is_empty():
        return {}
    return {name: _read_function(name, source) for name, source in section.mapping().items()}
