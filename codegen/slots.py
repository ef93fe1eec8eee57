"""Slots: the parameters of a template that hold functions of the catalog.

An entry fills one with the name of a function or a set, `none`, `all`, or several of these joined
by `or`. An instance whose slot has several members is told at run time which to apply.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from codegen.document import Value, quote, suggest
from codegen.environment import Expression
from codegen.steps import Function

NONE = "none"
ALL = "all"
MOST_SLOTS = 3  # as in runtime/core/instance.h


@dataclass(frozen=True)
class Slot:
    name: str  # its part of the instance's name
    members: tuple[Function | None, ...]

    @property
    def functions(self) -> tuple[Function, ...]:
        return tuple(member for member in self.members if member is not None)

    def most(self, kind: str) -> int:
        """The most inputs, outputs or scalars that a member has."""
        return max((len(getattr(function, kind)) for function in self.functions), default=0)

    def __bool__(self) -> bool:
        return bool(self.functions)

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Vocabulary:
    """The catalog's `functions` section."""

    functions: Mapping[str, Function]  # with the built-in and the derived ones
    own: tuple[str, ...]  # those that the section itself defines
    sets: Mapping[str, tuple[str, ...]]


def slot_name(text: str) -> str:
    return "_".join(text.lower().replace(".", " ").split())


def holding(function: Function) -> Slot:
    return Slot(slot_name(function.name), (function,))


@dataclass(frozen=True)
class SlotRules:
    """What a template's description says of one of its slots."""

    index: int  # among its operation's
    suits: Expression
    kind: Expression | None  # only functions of one kind can share an instance
    is_optional: bool
    always: str | None  # a word that every entry is taken to have too

    def _words(self, functions: Mapping[str, Function]) -> dict[str, tuple[Function | None, ...]]:
        """What each word stands for, but for a plain `all` where there are kinds."""
        words: dict[str, tuple[Function | None, ...]] = {NONE: (None,)} if self.is_optional else {}
        for function in functions.values():
            if self.suits.evaluate(function=function):
                group = ALL + self._kind_of(function)
                words[group] = (*words.get(group, ()), function)
                words[function.name] = (function,)
        return words

    def _kind_of(self, function: Function) -> str:
        return "" if self.kind is None else f"_{self.kind.evaluate(function=function)}"

    def read(self, text: str, place: Value, known: Vocabulary) -> list[Slot]:
        """One slot, or with `all` one for each kind."""
        functions = known.functions
        words = self._words(functions)
        written = " ".join(text.lower().split()).split(" or ")
        written = written if self.always is None else [self.always, *written]
        asked = [word for name in written for word in known.sets.get(name, (name,))]
        if asked == [ALL] and self.kind is not None:
            groups = [word for word in words if word not in functions and word != NONE]
            return [Slot(group, words[group]) for group in groups]
        for word in asked:
            if word in functions and word not in words:
                raise place.error(f"{word} does not suit this template; leave it to another")
            if word not in words:
                raise place.error(
                    f"unknown function {quote(word)}; {suggest(word, [*words, *known.sets])}"
                )
        members = dict.fromkeys(member for word in asked for member in words[word])
        slot = Slot(slot_name(text), tuple(members))
        if len({self._kind_of(function) for function in slot.functions}) > 1:
            raise place.error(
                f"the functions of {quote(text)} differ too much to share an instance of this "
                "template; give them as a list"
            )
        return [slot]
