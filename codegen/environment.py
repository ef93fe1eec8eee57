"""Jinja as the templates see it.

Compiling is most of its time, so nothing is compiled before it is needed, or twice.
"""

import functools
from collections.abc import Callable, Mapping, MutableMapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import jinja2

from codegen.document import Value

Prepared = TypeVar("Prepared")


class _Environment(jinja2.Environment):
    def make_globals(self, d: MutableMapping[str, Any] | None) -> MutableMapping[str, Any]:
        """Jinja's own is a ChainMap, which takes longer to copy than an expression to evaluate."""
        return {**self.globals, **(d or {})}


def make_environment(templates: Path) -> jinja2.Environment:
    environment = _Environment(
        loader=jinja2.FileSystemLoader(templates),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    environment.tests["dividing"] = lambda factor, whole: whole % factor == 0
    return environment


@functools.cache
def _compile_expression(environment: jinja2.Environment, text: str) -> Callable[..., object]:
    return environment.compile_expression(text, undefined_to_none=False)


@functools.cache
def _find_names(environment: jinja2.Environment, text: str) -> set[str]:
    tree = environment.parse("{{ " + text + " }}")
    return {node.name for node in tree.find_all(jinja2.nodes.Name)}


@functools.cache
def _compile_text(environment: jinja2.Environment, source: str) -> jinja2.Template:
    return environment.from_string(source)


@dataclass(frozen=True)
class Expression:
    """A value of a description that is worked out for each instance."""

    environment: jinja2.Environment
    value: Value

    def _prepare(self, step: Callable[[jinja2.Environment, str], Prepared]) -> Prepared:
        try:
            return step(self.environment, self.value.text())
        except jinja2.TemplateSyntaxError as error:
            complaint = f"{self.value.label} is not a Jinja expression: {error.message}"
            raise self.value.error(complaint) from error

    @functools.cached_property
    def reads_target(self) -> bool:
        return "target" in self._prepare(_find_names)

    @functools.cached_property
    def evaluate(self) -> Callable[..., object]:
        return self._prepare(_compile_expression)


@dataclass(frozen=True)
class Text:
    """A template within a description."""

    environment: jinja2.Environment
    source: str

    def render(self, variables: Mapping[str, object]) -> str:
        return _compile_text(self.environment, self.source).render(variables)
