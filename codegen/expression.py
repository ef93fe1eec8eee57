"""Parses expressions into steps. No text of an expression ever reaches a generated source.

comparison = sum [("<" | "<=" | ">" | ">=" | "==" | "!=") sum]
sum        = product {("+" | "-") product}
product    = factor {("*" | "/") factor}
factor     = ("-" | "+") factor | number | name | name "(" arguments ")" | "(" comparison ")"
"""

import math
import re
from collections.abc import Callable, Mapping

from codegen.document import CatalogError, Value, quote, suggest
from codegen.steps import Function, Step, Steps

MOST_STEPS = 256
MOST_NESTING = 32
F32_RANGE = (2.0**-149, 3.4028234663852886e38)

NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]+)?"
NAME = r"[a-z_][a-z0-9_]*(?:\.backward)?"
TOKEN = re.compile(rf"{NUMBER}|{NAME}|[<>=!]=|\*\*|\S")
END = ""

CONSTANTS = {"pi": math.pi, "inf": math.inf}
COMPARISONS = {
    "<": "less",
    "<=": "less_equal",
    ">": "greater",
    ">=": "greater_equal",
    "==": "equal",
    "!=": "not_equal",
}
# How many arguments each takes. A new one also needs its C in templates/common/function.j2, unless
# <math.h> has it under the same name; its definition in reference/expression.c; and its slope in
# derivative.py.
CALLS = {
    **dict.fromkeys(("abs", "floor", "ceil", "trunc", "rint", "sqrt", "rsqrt"), 1),
    **dict.fromkeys(("exp", "exp2", "expm1", "log", "log2", "log1p"), 1),
    **dict.fromkeys(("sin", "cos", "atan", "tanh", "erf", "normal_cdf", "sigmoid"), 1),
    **dict.fromkeys(("min", "max", "pow"), 2),
    **dict.fromkeys(("select", "clamp"), 3),
}
ADVICE = {
    "**": "write a power as pow(x, y)",
    "^": "write a power as pow(x, y)",
    "?": "write a choice as select(condition, x, y)",
    "=": "compare with ==",
    **dict.fromkeys(COMPARISONS, "comparisons do not chain; multiply them, as (x < y) * (y < z)"),
}


def check_magnitude(source: Value, text: str) -> float:
    """Every function is also computed in f32, so its numbers must have a value there."""
    number = float(text)
    is_zero = float(text.partition("e")[0]) == 0
    if not is_zero and not F32_RANGE[0] <= abs(number) <= F32_RANGE[1]:
        raise source.error(
            f"{quote(text)} is outside the range of f32; use 0, or a size from 1.5e-45 to 3.4e38"
        )
    return number


class Parser:
    """Each rule adds its steps and returns the place of the one that has its value."""

    def __init__(
        self,
        source: Value,
        names: Mapping[str, Step],
        functions: Mapping[str, Function],
        steps: Steps,
    ) -> None:
        self.source = source
        self.names = names
        self.functions = {
            name: function for name, function in functions.items() if len(function.outputs) == 1
        }
        self.steps = steps
        self.tokens = [END, *reversed(TOKEN.findall(source.text("an expression").lower()))]
        self.nesting = 0

    def parse(self) -> int:
        result = self._comparison()
        self._expect(END, "an operator")
        return result

    def _error(self, message: str) -> CatalogError:
        return self.source.error(f"in the expression for {self.source.label}: {message}")

    def _unexpected(self, token: str, expected: str) -> CatalogError:
        found = "it ends too soon" if token == END else f"{quote(token)} is out of place"
        return self._error(f"{found}; {ADVICE.get(token, f'expected {expected}')}")

    def _take(self, token: str) -> bool:
        is_next = self.tokens[-1] == token
        if is_next:
            self.tokens.pop()
        return is_next

    def _expect(self, token: str, expected: str) -> None:
        if not self._take(token):
            raise self._unexpected(self.tokens[-1], expected)

    def _add(self, step: Step) -> int:
        return self._within_limit(self.steps.add(step))

    def _within_limit(self, place: int) -> int:
        if len(self.steps.steps) > MOST_STEPS:
            raise self._error(f"the function passes the limit of {MOST_STEPS} steps; split it")
        return place

    def _comparison(self) -> int:
        left = self._sum()
        if self.tokens[-1] not in COMPARISONS:
            return left
        return self._add(Step(COMPARISONS[self.tokens.pop()], (left, self._sum())))

    def _chain(self, operators: Mapping[str, str], operand: Callable[[], int]) -> int:
        left = operand()
        while self.tokens[-1] in operators:
            left = self._add(Step(operators[self.tokens.pop()], (left, operand())))
        return left

    def _sum(self) -> int:
        return self._chain({"+": "add", "-": "subtract"}, self._product)

    def _product(self) -> int:
        return self._chain({"*": "multiply", "/": "divide"}, self._factor)

    def _factor(self) -> int:
        if self.nesting > MOST_NESTING:
            raise self._error(f"it nests more than {MOST_NESTING} deep; flatten it")
        self.nesting += 1
        result = self._factor_from(self.tokens.pop())
        self.nesting -= 1
        return result

    def _factor_from(self, token: str) -> int:
        if token == "+":
            return self._factor()
        if token == "-":
            return self._add(Step("negate", (self._factor(),)))
        if token == "(":
            result = self._comparison()
            self._expect(")", "an operator or ')'")
            return result
        if re.fullmatch(NUMBER, token):
            return self._add(Step("constant", constant=check_magnitude(self.source, token)))
        if not re.fullmatch(NAME, token):
            raise self._unexpected(token, "a name, a number or '('")
        return self._call(token) if self._take("(") else self._name(token)

    def _name(self, name: str) -> int:
        if name in self.names:
            return self._add(self.names[name])
        if name in CONSTANTS:
            return self._add(Step("constant", constant=CONSTANTS[name]))
        raise self._error(f"unknown name {quote(name)}; {suggest(name, [*self.names, *CONSTANTS])}")

    def _call(self, name: str) -> int:
        counts = {word: len(function.inputs) for word, function in self.functions.items()} | CALLS
        if name not in counts:
            raise self._error(f"unknown function {quote(name)}; {suggest(name, counts)}")
        arguments = [self._comparison()]
        while self._take(","):
            arguments.append(self._comparison())
        self._expect(")", "an operator, ',' or ')'")
        if len(arguments) != counts[name]:
            raise self._error(f"{name} has {len(arguments)} argument(s); give it {counts[name]}")
        if name == "clamp":
            value, low, high = arguments
            return self._add(Step("min", (self._add(Step("max", (value, low))), high)))
        if name in CALLS:
            return self._add(Step(name, tuple(arguments)))
        return self._within_limit(self.steps.call(self.functions[name], arguments))
