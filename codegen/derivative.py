"""Derives an activation's backward function: the gradient of its output times its slope.

Slopes are carried forward from the input, so a branch that `select` drops adds no NaN. At a kink
the slope is PyTorch's: that of the constant side, as in relu and hardtanh; 0 for abs; and the mean
of both sides where two varying values tie, as in torch.maximum.
"""

import math
from dataclasses import replace

from codegen.steps import Function, Step, Steps


class Slopes(Steps):
    """Arithmetic that drops the terms which are 0 and the factors which are 1."""

    def __init__(self) -> None:
        super().__init__()
        self.zero = self.constant(0)
        self.one = self.constant(1)

    def plus(self, a: int, b: int) -> int:
        if self.zero in (a, b):
            return a if b == self.zero else b
        return self.apply("add", a, b)

    def minus(self, a: int, b: int) -> int:
        if self.zero in (a, b):
            return a if b == self.zero else self.apply("negate", b)
        return self.apply("subtract", a, b)

    def times(self, a: int, b: int) -> int:
        """A factor that is 0 on one side of a choice masks the other, even a NaN."""
        if self.zero in (a, b):
            return self.zero
        if self.one in (a, b):
            return a if b == self.one else b
        for factor, other in ((b, a), (a, b)):
            step = self.steps[factor]
            if step.operation == "select" and {self.zero, self.one} & set(step.arguments[1:]):
                condition, first, second = step.arguments
                return self.choose(condition, self.times(other, first), self.times(other, second))
        return self.apply("multiply", a, b)

    def over(self, a: int, b: int) -> int:
        return self.zero if a == self.zero else self.apply("divide", a, b)

    def scaled(self, factor: float, a: int) -> int:
        return self.times(self.constant(factor), a)

    def choose(self, condition: int, a: int, b: int) -> int:
        return a if a == b else self.apply("select", condition, a, b)

    def bell(self, scale: float, rate: float, x: int) -> int:
        return self.scaled(scale, self.apply("exp", self.scaled(-rate, self.times(x, x))))

    def of_call(self, name: str, x: int, y: int) -> int:
        """The slope of y = name(x)."""
        one, times, over = self.one, self.times, self.over
        rules = {
            **dict.fromkeys(("floor", "ceil", "trunc", "rint"), lambda: self.zero),
            "negate": lambda: self.constant(-1),
            "abs": lambda: self.minus(
                self.apply("greater", x, self.zero), self.apply("less", x, self.zero)
            ),
            "sqrt": lambda: over(self.constant(0.5), y),
            "rsqrt": lambda: self.scaled(-0.5, times(times(y, y), y)),
            "exp": lambda: y,
            "exp2": lambda: self.scaled(math.log(2), y),
            "expm1": lambda: self.apply("exp", x),
            "log": lambda: over(one, x),
            "log2": lambda: over(self.constant(1 / math.log(2)), x),
            "log1p": lambda: over(one, self.plus(one, x)),
            "sin": lambda: self.apply("cos", x),
            "cos": lambda: self.apply("negate", self.apply("sin", x)),
            "atan": lambda: over(one, self.plus(one, times(x, x))),
            "tanh": lambda: self.minus(one, times(y, y)),
            "erf": lambda: self.bell(2 / math.sqrt(math.pi), 1, x),
            "normal_cdf": lambda: self.bell(1 / math.sqrt(2 * math.pi), 0.5, x),
            "sigmoid": lambda: self.minus(y, times(y, y)),
        }
        return rules[name]()

    def of_extreme(self, name: str, a: int, b: int, da: int, db: int) -> int:
        loses = "less" if name == "max" else "greater"
        if db == self.zero:
            return self.choose(self.apply(f"{loses}_equal", a, b), db, da)
        if da == self.zero:
            return self.choose(self.apply(f"{loses}_equal", b, a), da, db)
        unequal = self.choose(self.apply(loses, a, b), db, da)
        return self.choose(self.apply("equal", a, b), self.scaled(0.5, self.plus(da, db)), unequal)

    def of_power(self, a: int, b: int, y: int, da: int, db: int) -> int:
        """A zero exponent or a zero power has no slope, where the formulas give NaN."""
        lower = self.times(b, self.apply("pow", a, self.minus(b, self.one)))
        by_base = self.choose(b, lower, self.zero)
        by_exponent = self.choose(y, self.times(y, self.apply("log", a)), self.zero)
        return self.plus(self.times(by_base, da), self.times(by_exponent, db))

    def of_step(self, y: int, slopes: list[int]) -> int:
        """`slopes` are those of the step's arguments."""
        name, values = self.steps[y].operation, self.steps[y].arguments
        if all(slope == self.zero for slope in slopes):
            return self.zero
        if len(values) == 1:
            return self.times(self.of_call(name, values[0], y), slopes[0])
        if name == "select":
            return self.choose(values[0], slopes[1], slopes[2])
        (a, b), (da, db) = values, slopes
        rules = {
            "add": lambda: self.plus(da, db),
            "subtract": lambda: self.minus(da, db),
            "multiply": lambda: self.plus(self.times(da, b), self.times(a, db)),
            "divide": lambda: self.over(self.minus(da, self.times(y, db)), b),
            "pow": lambda: self.of_power(a, b, y, da, db),
            **dict.fromkeys(("min", "max"), lambda: self.of_extreme(name, a, b, da, db)),
        }
        is_comparison = name.endswith(("less", "greater", "equal"))
        return self.zero if is_comparison else rules[name]()


def with_backward(function: Function) -> Function:
    if not function.is_activation:
        return function
    made = Slopes()
    places: list[int] = []
    slopes: list[int] = []
    for step in function.steps:
        is_input = step.operation == "input"
        places.append(made.add(Step("input", (1,)) if is_input else step.moved(places)))
        known = [slopes[source] for source in step.sources]
        slopes.append(made.one if is_input else made.of_step(places[-1], known))
    gradient = made.add(Step("input", (0,)))
    steps, results = made.needed_for([made.times(gradient, slopes[function.results[0]])])
    backward = Function(
        name=f"{function.name}.backward",
        inputs=("gradient", "a"),
        scalars=function.scalars,
        outputs=("out",),
        steps=steps,
        results=results,
    )
    return replace(function, backward=backward)
