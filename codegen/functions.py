"""The catalog's `functions` section. Any template can take one of them as a parameter."""

import re
from collections.abc import Collection, Mapping

from codegen.derivative import with_backward
from codegen.document import Value, quote
from codegen.expression import NUMBER, Parser, check_magnitude
from codegen.slots import ALL, NONE, Vocabulary
from codegen.steps import Function, Step, Steps

# As in runtime/core/function.h.
MOST_INPUTS = 8
MOST_OUTPUTS = 4
MOST_SCALARS = 8
MOST_NAME_LENGTH = 40


def _check_name(name: str, place: Value, taken: Collection[str] = ()) -> None:
    if not re.fullmatch(r"[a-z][a-z0-9_]*", name) or len(name) > MOST_NAME_LENGTH:
        raise place.error(
            f"{quote(name)} is not a name; use a letter and then letters, digits or '_', "
            f"{MOST_NAME_LENGTH} at most"
        )
    if name in taken:
        raise place.error(f"the function already has something called '{name}'; rename one")


def _check_title(name: str, place: Value) -> None:
    _check_name(name, place)
    if name in (ALL, NONE):
        raise place.error(f"entries use '{name}' for {name} of the functions; rename this one")


def _check_count(value: Value, count: int, least: int, most: int) -> None:
    if not least <= count <= most:
        raise value.error(f"the function has {count} {value.label}; give it {least} to {most}")


def _read_default(value: Value) -> float:
    text = value.text("a number, which is the scalar's default").lower()
    if not re.fullmatch(rf"[-+]?{NUMBER}", text):
        raise value.error(f"the default of {value.label} is {quote(text)}; it must be a number")
    return check_magnitude(value, text)


def read_optional(fields: Mapping[str, Value], key: str) -> dict[str, Value]:
    return fields[key].mapping() if key in fields and not fields[key].is_empty() else {}


def _read_function(name: str, source: Value, earlier: Mapping[str, Function]) -> Function:
    _check_title(name, source)
    fields = source.mapping(["inputs", "scalars", "let", "outputs"], ["inputs", "outputs"])
    inputs = fields["inputs"].alternatives()
    outputs = fields["outputs"].mapping()
    _check_count(fields["inputs"], len(inputs), 1, MOST_INPUTS)
    _check_count(fields["outputs"], len(outputs), 1, MOST_OUTPUTS)
    scalars = read_optional(fields, "scalars")
    if scalars:
        _check_count(fields["scalars"], len(scalars), 0, MOST_SCALARS)

    named_inputs = [(item.text("a name").lower(), item) for item in inputs]
    names: dict[str, Step] = {}
    for kind, items in (("input", named_inputs), ("scalar", list(scalars.items()))):
        for index, (word, place) in enumerate(items):
            _check_name(word, place, names)
            names[word] = Step(kind, (index,))

    parsed = Steps()
    for word, expression in [*read_optional(fields, "let").items(), *outputs.items()]:
        _check_name(word, expression, names)
        names[word] = parsed.steps[Parser(expression, names, earlier, parsed).parse()]
    steps, results = parsed.needed_for([parsed.places[names[word]] for word in outputs])
    for word, place in [*named_inputs, *scalars.items()]:
        if names[word] not in steps:
            raise place.error(f"no output of {name} uses '{word}'; use it, or remove it")
    return Function(
        name=name,
        inputs=tuple(word for word, _ in named_inputs),
        scalars=tuple((word, _read_default(value)) for word, value in scalars.items()),
        outputs=tuple(outputs),
        steps=steps,
        results=results,
    )


def read_functions(
    sources: Mapping[str, Value], built_in: Mapping[str, Function]
) -> dict[str, Function]:
    """These functions, then the built-in ones, each activation before its backward."""
    functions: dict[str, Function] = {}
    for name, source in sources.items():
        function = with_backward(_read_function(name, source, {**built_in, **functions}))
        known = built_in.get(name, function)
        if (known.steps, known.results) != (function.steps, function.results):
            raise source.error(
                f"Kiln relies on its own {name}, which computes something else; rename this one"
            )
        functions[name] = function
        if function.backward is not None:
            functions[function.backward.name] = function.backward
    return functions | {name: built_in[name] for name in built_in if name not in functions}


def read_vocabulary(sources: Mapping[str, Value], built_in: Mapping[str, Function]) -> Vocabulary:
    """A name with a list is a set of functions, for slots."""
    own = {name: source for name, source in sources.items() if not source.is_list()}
    functions = read_functions(own, built_in)
    sets = {}
    for name, source in sources.items():
        if source.is_list():
            _check_title(name, source)
            if name in functions:
                raise source.error(f"Kiln has a function called {name}; rename this set")
            sets[name] = tuple(item.word([NONE, *functions]) for item in source.alternatives())
    return Vocabulary(functions, tuple(own), sets)
