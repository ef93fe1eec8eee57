"""A function as a list of steps, each of which uses only earlier ones."""

from collections.abc import Sequence
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Step:
    """As kiln_function_step in kiln/function.h."""

    operation: str
    arguments: tuple[int, ...] = ()
    constant: float = 0.0

    @property
    def sources(self) -> tuple[int, ...]:
        """The earlier steps that it uses."""
        return () if self.operation in ("input", "scalar") else self.arguments

    def moved(self, places: Sequence[int]) -> "Step":
        """As it reads once each earlier step has that place."""
        if not self.sources:
            return self
        return replace(self, arguments=tuple(places[source] for source in self.sources))


@dataclass(frozen=True)
class Function:
    name: str
    inputs: tuple[str, ...]
    scalars: tuple[tuple[str, float], ...]  # each with its default
    outputs: tuple[str, ...]
    steps: tuple[Step, ...]
    results: tuple[int, ...]  # the step that has each output's value
    backward: "Function | None" = None  # of an activation: the gradient times its derivative

    @property
    def is_activation(self) -> bool:
        return len(self.inputs) == len(self.outputs) == 1

    @property
    def symbol(self) -> str:
        """Of its record in C."""
        forward, _, is_derived = self.name.partition(".")
        return f"kiln_{'derived' if is_derived else 'defined'}_function_{forward}"

    def __str__(self) -> str:
        return self.name


class Steps:
    """A function's steps so far. One that occurs twice is computed once."""

    def __init__(self) -> None:
        self.places: dict[Step, int] = {}
        self.steps: list[Step] = []

    def add(self, step: Step) -> int:
        if step not in self.places:
            self.places[step] = len(self.steps)
            self.steps.append(step)
        return self.places[step]

    def apply(self, operation: str, *arguments: int) -> int:
        return self.add(Step(operation, arguments))

    def constant(self, value: float) -> int:
        return self.add(Step("constant", constant=float(value)))

    def call(self, function: Function, inputs: Sequence[int]) -> int:
        """Adds a function's steps, with its scalars at their defaults, up to its first output."""
        places: list[int] = []
        for step in function.steps:
            if step.operation == "input":
                places.append(inputs[step.arguments[0]])
            elif step.operation == "scalar":
                places.append(self.constant(function.scalars[step.arguments[0]][1]))
            else:
                places.append(self.add(step.moved(places)))
        return places[function.results[0]]

    def needed_for(self, results: Sequence[int]) -> tuple[tuple[Step, ...], tuple[int, ...]]:
        """Only the steps that lead to these results, and the results' places among them."""
        needed = set(results)
        for place in reversed(range(len(self.steps))):
            if place in needed:
                needed.update(self.steps[place].sources)
        kept = Steps()
        places: list[int] = []
        for place, step in enumerate(self.steps):
            places.append(kept.add(step.moved(places)) if place in needed else -1)
        return tuple(kept.steps), tuple(places[result] for result in results)
