"""Jinja as the templates see it. Compiling is most of its time, so nothing is compiled twice."""

import functools
from collections.abc import Callable, Mapping, MutableMapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2

Expression = Callable[..., object]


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
def compile_expression(environment: jinja2.Environment, text: str) -> Expression:
    return environment.compile_expression(text, undefined_to_none=False)


@dataclass
class Text:
    """A template within a description. Few are ever rendered, so it is compiled only then."""

    environment: jinja2.Environment
    source: str

    @functools.cached_property
    def compiled(self) -> jinja2.Template:
        return self.environment.from_string(self.source)

    def render(self, variables: Mapping[str, object]) -> str:
        return self.compiled.render(variables)
