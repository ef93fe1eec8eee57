"""The templates folder: operations, their templates, and each template's parameters and limits."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import jinja2

from codegen.document import CatalogError, Value, read_document
from codegen.environment import Expression, Text, make_environment
from codegen.functions import read_functions
from codegen.operands import Operands, read_operands
from codegen.slots import MOST_SLOTS, Slot, SlotRules, slot_name
from codegen.steps import Function
from codegen.targets import DTYPES, PLATFORMS, TARGET_GROUPS, TARGETS, DType

Setting = int | str | Slot
TEMPLATE_SUFFIX = ".hip.j2"
DESCRIPTION_KEYS = (
    *("summary", "extends", "source", "types", "targets", "platforms"),
    *("parameters", "derived", "rules", "tests"),
)


@dataclass(frozen=True)
class Parameter:
    name: str
    tag: str  # precedes the value in instance names
    choices: tuple[Setting, ...]  # if empty, any multiple of `step` from `least` to `most`
    least: int
    most: int
    step: int
    default: Setting | None  # left out of names, so that a new parameter renames no instance
    slot: SlotRules | None  # if set, its values are functions of the catalog

    @property
    def is_required(self) -> bool:
        return self.default is None and self.slot is None

    def is_default(self, setting: Setting) -> bool:
        if isinstance(setting, Slot) and self.default is not None:
            return setting.name == slot_name(str(self.default))
        return setting == self.default

    def read(self, value: Value) -> Setting:
        words = [choice for choice in self.choices if isinstance(choice, str)]
        if words:
            return value.word(words)
        number = value.integer()
        if self.choices:
            if number not in self.choices:
                listed = ", ".join(map(str, self.choices))
                raise value.error(f"{self.name} is {number}; use one of: {listed}")
        elif not self.least <= number <= self.most or number % self.step != 0:
            kind = f"a multiple of {self.step}" if self.step > 1 else "a number"
            raise value.error(
                f"{self.name} is {number}; use {kind} from {self.least} to {self.most}"
            )
        return number


@dataclass(frozen=True)
class Rule:
    holds: Expression
    blame: str  # the parameter whose line the message points at
    message: Text


@dataclass(frozen=True)
class Template:
    name: str
    path: str  # under the templates folder
    summary: str
    types: tuple[str, ...]
    targets: tuple[str, ...]
    platforms: tuple[str, ...]
    parameters: Mapping[str, Parameter]
    derived: Mapping[str, Expression]
    rules: tuple[Rule, ...]
    tests: Text  # problem lines that exercise an instance's own tile


@dataclass(frozen=True)
class Operation:
    name: str
    ranks: tuple[int, ...]
    signatures: Mapping[str, Mapping[str, DType]]  # a catalog's word for types -> role -> type
    templates: Mapping[str, Template]
    children: tuple[str, ...]  # operations whose instances its plans also run
    operands: Operands | None  # None where they are a function's


@dataclass(frozen=True)
class Library:
    environment: jinja2.Environment
    operations: Mapping[str, Operation]
    functions: Mapping[str, Function]  # that every catalog has


def read_targets(value: Value) -> tuple[str, ...]:
    named = {
        name for item in value.alternatives() for name in TARGET_GROUPS[item.word(TARGET_GROUPS)]
    }
    return tuple(name for name in TARGETS if name in named)


def _read_setting(value: Value) -> Setting:
    return value.integer() if value.text().isdigit() else value.text()


def _read_parameter(environment: jinja2.Environment, name: str, value: Value) -> Parameter:
    kinds = ("choices", "range", "functions")
    fields = value.mapping(
        ("about", "tag", *kinds, "step", "default", "slot", "kind", "always"), ["about"]
    )
    if sum(kind in fields for kind in kinds) != 1:
        raise value.error(f"{name} needs exactly one of 'choices', 'range' and 'functions'")
    choices = fields["choices"].alternatives() if "choices" in fields else []
    bounds = (
        [item.integer() for item in fields["range"].alternatives()] if "range" in fields else [0]
    )
    return Parameter(
        name=name,
        tag=fields["tag"].text() if "tag" in fields else "",
        choices=tuple(map(_read_setting, choices)),
        least=bounds[0],
        most=bounds[-1],
        step=fields["step"].integer() if "step" in fields else 1,
        default=_read_setting(fields["default"]) if "default" in fields else None,
        slot=_read_slot(environment, fields) if "functions" in fields else None,
    )


def _read_slot(environment: jinja2.Environment, fields: Mapping[str, Value]) -> SlotRules:
    indices = [str(index) for index in range(MOST_SLOTS)]
    return SlotRules(
        index=int(fields["slot"].word(indices)) if "slot" in fields else 0,
        suits=Expression(environment, fields["functions"]),
        kind=Expression(environment, fields["kind"]) if "kind" in fields else None,
        is_optional="default" in fields,
        always=fields["always"].text() if "always" in fields else None,
    )


def _read_rule(environment: jinja2.Environment, value: Value, names: list[str]) -> Rule:
    keys = ("require", "blame", "message")
    fields = value.mapping(keys, keys)
    return Rule(
        holds=Expression(environment, fields["require"]),
        blame=fields["blame"].word(names),
        message=Text(environment, fields["message"].text()),
    )


def _words(value: Value | None, choices: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(item.word(choices) for item in value.alternatives()) if value else choices


def _read_descriptions(path: Path) -> list[dict[str, Value]]:
    """A template's description, after those that it extends."""
    fields = read_document(path, "the template's description").mapping(DESCRIPTION_KEYS)
    if "extends" not in fields:
        return [fields]
    bases = [path.parent / item.text() for item in fields["extends"].alternatives()]
    return [*(layer for base in bases for layer in _read_descriptions(base)), fields]


def _find_descriptions(folder: Path) -> list[Path]:
    """That of each template's source, and those that borrow another's."""
    own = (path.name.removesuffix(TEMPLATE_SUFFIX) for path in folder.glob(f"*{TEMPLATE_SUFFIX}"))
    borrowing = (
        path
        for path in folder.glob("*.yaml")
        if "source" in read_document(path, "the description").mapping()
    )
    return sorted({*(folder / f"{name}.yaml" for name in own), *borrowing})


def _read_template(
    environment: jinja2.Environment, path: Path, signatures: tuple[str, ...], bases: list[Path]
) -> Template:
    layers = [layer for file in (*bases, path) for layer in _read_descriptions(file)]
    fields = {key: value for layer in layers for key, value in layer.items()}
    for key in ("summary", "parameters", "tests"):
        if key not in fields:
            raise CatalogError(
                path, 1, f"there is no '{key}'; add it, or extend a file that has it"
            )

    def merged(key: str) -> dict[str, Value]:
        mappings = [layer[key].mapping() for layer in layers if key in layer]
        return {name: value for mapping in mappings for name, value in mapping.items()}

    parameters = {
        key: _read_parameter(environment, key, value) for key, value in merged("parameters").items()
    }
    rules = [
        rule for layer in layers if "rules" in layer for rule in layer["rules"].sequence("the rule")
    ]
    source = fields["source"].text() if "source" in fields else path.stem + TEMPLATE_SUFFIX
    return Template(
        name=path.stem,
        path=f"{path.parent.name}/{source}",
        summary=fields["summary"].text().strip(),
        types=_words(fields.get("types"), signatures),
        targets=read_targets(fields["targets"]) if "targets" in fields else tuple(TARGETS),
        platforms=_words(fields.get("platforms"), PLATFORMS),
        parameters=parameters,
        derived={key: Expression(environment, value) for key, value in merged("derived").items()},
        rules=tuple(_read_rule(environment, rule, [*parameters, "types"]) for rule in rules),
        tests=Text(environment, fields["tests"].text()),
    )


def _read_operation(environment: jinja2.Environment, path: Path) -> Operation:
    keys = ("ranks", "roles", "types")
    fields = read_document(path, "the operation's description").mapping(
        (*keys, "operands", "children", "templates", "extends"), keys
    )
    names = tuple(sorted(other.parent.name for other in path.parent.parent.glob(f"*/{path.name}")))
    roles = [item.text() for item in fields["roles"].alternatives()]
    signatures = {}
    for word, value in fields["types"].mapping().items():
        dtypes = [DTYPES[item.word(DTYPES)] for item in value.alternatives()]
        if len(dtypes) != len(roles):
            raise value.error(f"{word} needs one type for each of: {', '.join(roles)}")
        signatures[word] = dict(zip(roles, dtypes, strict=True))
    shared = fields["templates"].alternatives() if "templates" in fields else []
    folders = [*(path.parent.parent / Path(item.text()).name for item in shared), path.parent]
    extended = fields["extends"].alternatives() if "extends" in fields else []
    bases = [path.parent / item.text() for item in extended]  # of each of its templates
    templates = [
        _read_template(environment, description, tuple(signatures), bases)
        for folder in folders
        for description in _find_descriptions(folder)
    ]
    return Operation(
        name=path.parent.name,
        ranks=tuple(item.integer() for item in fields["ranks"].alternatives()),
        signatures=signatures,
        templates={template.name: template for template in templates},
        children=_words(fields["children"], names) if "children" in fields else (),
        operands=read_operands(fields["operands"]) if "operands" in fields else None,
    )


def check_texts(library: Library, templates: Iterable[Template]) -> None:
    """Finds the mistakes in messages and tests that no instance has rendered."""
    sources = {
        text.source
        for template in templates
        for text in (template.tests, *(rule.message for rule in template.rules))
    }
    for source in sources:
        library.environment.parse(source)


def read_library(folder: Path) -> Library:
    """Every folder with an operation.yaml is an operation."""
    environment = make_environment(folder)
    paths = sorted(folder.glob("*/operation.yaml"))
    operations = [_read_operation(environment, path) for path in paths]
    functions = read_functions(
        read_document(folder / "common/functions.yaml", "the file").mapping(), {}
    )
    return Library(environment, {operation.name: operation for operation in operations}, functions)
