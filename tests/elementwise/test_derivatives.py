"""Derived derivatives, as the reference evaluates them: against its own differences, over random
expressions, and against PyTorch's values at the kinks."""

import ctypes
import math
import random
import tempfile
import unittest
from pathlib import Path

from codegen.expression import CALLS, COMPARISONS
from tests.support.project import ROOT, codegen, run

F64 = 4
STEP = 1e-5
EXPRESSIONS = 120
# Each keeps its arguments within the call's domain.
FORMS = {
    **{name: f"{name}({{0}})" for name, count in CALLS.items() if count == 1},
    **{name: f"{name}(0.5 + abs({{0}}))" for name in ("sqrt", "rsqrt", "log", "log2", "log1p")},
    **{sign: f"({{0}} {sign} {{1}})" for sign in ("+", "-", "*", *COMPARISONS)},
    "/": "({0}/(2 + sin({1})))",
    "negate": "-{0}",
    "min": "min({0}, {1})",
    "max": "max({0}, {1})",
    "pow": "pow(1.5 + tanh({0}), {1})",
    "select": "select({0} > 0.1, {1}, {2})",
    "clamp": "clamp({0}, {1} - 1, {2} + 1)",
    "call": "gelu_tanh({0})",
    "second derivative": "silu.backward({0}, {1})",
}
SPECIAL = {
    "absolute": "abs(a)",
    "tie": "max(a, 0.5*a)",
    "flipped": "max(0, a)",
    "square": "pow(a, 2)",
    "flat": "pow(a, 0)",
    "guarded": "select(a > 0, sqrt(a), 0)",
}


def random_expression(chance, depth):
    if depth == 0:
        return chance.choice(["a", "a", "a", "k", f"{chance.uniform(0.1, 2):.2f}"])
    form = chance.choice(list(FORMS.values()))
    return form.format(*(random_expression(chance, chance.randrange(depth)) for _ in range(3)))


def draw_expressions():
    """The outermost operation takes each form in turn, on arguments that vary."""
    chance = random.Random(13)
    forms = list(FORMS.values())
    return [
        forms[index % len(forms)].format(
            *(f"({factor}*a + {random_expression(chance, 3)})" for factor in ("k", 0.3, -0.6))
        )
        for index in range(EXPRESSIONS)
    ]


def define(name, expression):
    scalars = "scalars: {k: 0.75}, " if "k" in expression else ""
    return f'  {name}: {{inputs: [a], {scalars}outputs: {{out: "{expression}"}}}}\n'


class DerivativeTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.expressions = {f"f{index}": text for index, text in enumerate(draw_expressions())}
        shipped = (ROOT / "instances.yaml").read_text(encoding="utf-8")
        section = shipped[shipped.index("\nfunctions:\n") : shipped.index("\nelementwise:\n")]
        added = "".join(define(*item) for item in (cls.expressions | SPECIAL).items())
        with tempfile.TemporaryDirectory() as name:
            catalog, library = Path(name, "catalog.yaml"), Path(name, "functions.so")
            catalog.write_text(f"version: 1{section}\n{added}", encoding="utf-8")
            done = codegen("--catalog", catalog, "--output", name, "--targets", "gfx942")
            assert done.returncode == 0, done.stderr
            sources = [Path(name, "functions.c"), "reference/function.c", "reference/expression.c"]
            folders = ["-Iruntime", "-Iruntime/include", "-Ireference/include"]
            done = run("cc", "-shared", "-fPIC", *folders, *sources, "-lm", "-o", library)
            assert done.returncode == 0, done.stderr
            cls.library = ctypes.CDLL(str(library))

    def apply(self, entry, name, *numbers):
        function = ctypes.c_char.in_dll(self.library, f"kiln_defined_function_{name}")
        values = [(ctypes.c_double * 2)(number, 0) for number in numbers]
        call = getattr(self.library, entry)
        self.assertEqual(call(ctypes.byref(function), F64, *values, ctypes.c_int64(1)), 0)
        return values[0][0]

    def value(self, name, a):
        return self.apply("kiln_reference_activate", name, a)

    def backward(self, name, a, gradient=1.0):
        return self.apply("kiln_reference_activate_backward", name, gradient, a)

    def test_random_expressions_against_differences(self):
        chance = random.Random(14)
        for name, text in self.expressions.items():
            smooth = 0
            for a in (chance.uniform(-2, 2) for _ in range(20)):
                before, here, after = (self.value(name, a + side * STEP) for side in (-1, 0, 1))
                slope = (after - before) / (2 * STEP)
                scale = 1 + abs(slope) + abs(here)
                if abs(before - 2 * here + after) / STEP < 1e-3 * scale:  # no kink or jump here
                    smooth += 1
                    got = self.backward(name, a, -3) / -3
                    self.assertAlmostEqual(got, slope, delta=1e-5 * scale, msg=f"{text} at {a}")
            self.assertGreaterEqual(smooth, 12, text)

    def test_the_forms_have_every_call(self):
        self.assertEqual(set(CALLS) - set(FORMS), set())

    def test_kinks(self):
        for name, a, slope in (
            *(("relu", 0, 0), ("flipped", 0, 0), ("relu6", 0, 0), ("relu6", 6, 0)),
            *(("leaky_relu", 0, 0.01), ("hardswish", -3, 0), ("hardswish", 3, 1)),
            *(("absolute", 0, 0), ("tie", 0, 0.75), ("square", 0, 0), ("square", -2, -4)),
            *(("flat", 0, 0), ("guarded", -1, 0), ("relu", math.nan, 1)),
        ):
            self.assertEqual(self.backward(name, a), slope, f"{name} at {a}")

    def test_a_flat_side_masks_any_gradient(self):
        for name, a in (("relu", -1), ("relu6", -1), ("relu6", 7)):
            self.assertEqual(self.backward(name, a, math.nan), 0, name)

    def test_the_shipped_activations(self):
        rate = math.sqrt(2 / math.pi)
        for a in (-7.5, -3.25, -1, -0.125, 0, 0.5, 2.75, 6.5):
            for name, expected in {
                "relu": max(a, 0),
                "relu6": min(max(a, 0), 6),
                "leaky_relu": max(a, 0.01 * a),
                "silu": a / (1 + math.exp(-a)),
                "gelu": a / 2 * (1 + math.erf(a / math.sqrt(2))),
                "gelu_tanh": a / 2 * (1 + math.tanh(rate * (a + 0.044715 * a**3))),
                "hardswish": a * min(max(a + 3, 0), 6) / 6,
            }.items():
                self.assertAlmostEqual(self.value(name, a), expected, delta=1e-14, msg=name)
