"""A wrong definition gets its file and line, what is wrong, and what would be right."""

import tempfile
import unittest
from pathlib import Path

from codegen.catalog import read_catalog
from codegen.document import CatalogError
from codegen.expand import expand
from codegen.library import read_library

LIBRARY = read_library(Path("templates"))
CATALOG = """\
version: 1
functions:
  {name}:
    inputs: {inputs}
    scalars: {scalars}
    outputs:
      {output}: {expression}
elementwise:
  - {{kernel: tiled, types: f32, tile_rows: 32, tile_columns: 32, thread_rows: 1, {entry}}}
"""
DEFAULTS = {
    "name": "mine",
    "inputs": "[a]",
    "scalars": "",
    "output": "out",
    "expression": "a",
    "entry": "",
}
FOUR_INPUTS = {"inputs": "[a, b, c, d]", "expression": "a + b + c + d"}


def read(**changes):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "mine.yaml")
        path.write_text(CATALOG.format(**DEFAULTS | changes), encoding="utf-8")
        return read_catalog(path, LIBRARY)


class DefinitionTest(unittest.TestCase):
    def assert_refused(self, line, words, **changes):
        with self.assertRaises(CatalogError, msg=words) as caught:
            read(**changes)
        self.assertIn(f"mine.yaml:{line}: ", str(caught.exception))
        self.assertIn(words, str(caught.exception))

    def test_bad_expressions(self):
        for expression, words in {
            "alpah * a": "unknown name 'alpah'",
            "out + a": "unknown name 'out'",
            "tahn(a)": "did you mean 'tanh'?",
            "max(a)": "max has 1 argument(s); give it 2",
            "exp(a, a)": "give it 1",
            "exp()": "')' is out of place",
            "a +": "it ends too soon",
            "(a": "expected an operator or ')'",
            "a)": "')' is out of place",
            "2a": "'a' is out of place",
            "a ** 2": "pow(x, y)",
            "a ^ 2": "pow(x, y)",
            "'a > 0 ? a : 0'": "select(condition, x, y)",
            "0 < a < 1": "do not chain",
            "a; exit(1)": "';' is out of place",
            "a /* note */": "'*' is out of place",
            "a * \N{GREEK SMALL LETTER ALPHA}": "is out of place",
            "a * 1e39": "outside the range of f32",
            "a * 1e-46": "outside the range of f32",
            "a * 1e-999": "outside the range of f32",
            "": "it must be an expression",
            "[a]": "it must be an expression",
            "(" * 33 + "a" + ")" * 33: "nests more than 32 deep",
            "-" * 5000 + "a": "nests more than 32 deep",
            "a" + " + a" * 256: "limit of 256 steps",
        }.items():
            self.assert_refused(7, words, expression=expression)

    def test_the_limits_themselves_are_allowed(self):
        read(expression="(" * 32 + "a" + ")" * 32)
        self.assertEqual(len(read(expression="a" + " + a" * 255).functions[0].steps), 256)

    def test_bad_declarations(self):
        nine = [f"a{index}" for index in range(9)]
        self.assert_refused(3, "'my-function' is not a name", name="my-function")
        self.assert_refused(3, "40 at most", name="f" * 41)
        self.assert_refused(4, "is not a name", inputs="['a\"']")
        self.assert_refused(4, "already has something called 'a'", inputs="[a, A]")
        self.assert_refused(4, "no output of mine uses 'b'", inputs="[a, b]")
        self.assert_refused(4, "9 inputs; give it 1 to 8", inputs=nine)
        self.assert_refused(5, "9 scalars", scalars=dict.fromkeys(nine, 1))
        self.assert_refused(5, "already has something called 'a'", scalars="{a: 1}")
        self.assert_refused(5, "must be a number", scalars="{k: big}", expression="k * a")
        self.assert_refused(5, "mapping", scalars="[k]")
        self.assert_refused(7, "already has something called 'a'", output="a")
        self.assert_refused(9, "did you mean 'mine'?", entry="function: mien")

    def test_an_entry_stands_for_the_functions_that_suit_it(self):
        names = [instance.name for instance in expand(read().entries)]
        self.assertEqual(names, ["elementwise_tiled_f32_mine_r32_c32_t1"])
        self.assertEqual(expand(read(**FOUR_INPUTS).entries), [])
        self.assert_refused(9, "does not suit", entry="function: mine", **FOUR_INPUTS)

    def test_one_instance_can_hold_several_functions(self):
        def members(entry):
            return {
                str(instance.slots[0]): [str(member) for member in instance.slots[0].members]
                for instance in expand(read(entry=f"function: {entry}").entries)
            }

        self.assertEqual(members("mine OR relu"), {"mine_or_relu": ["mine", "relu"]})
        self.assertEqual(members("mine.backward"), {"mine_backward": ["mine.backward"]})
        self.assertEqual(members("all")["all_1to1"], ["mine", "copy", "zeros_like", "relu"])
        self.assertEqual(list(members("all")), ["all_1to1", "all_2to1"])
        self.assert_refused(9, "differ too much", entry="function: mine or mine.backward")
        self.assert_refused(9, "unknown function 'none'", entry="function: none")
        self.assert_refused(9, "lists all_1to1 twice", entry="function: [all, all_1to1]")

    def test_a_set_names_several_functions(self):
        entries = read(expression="a\n  pair: [mine, RELU]", entry="function: pair").entries
        (instance,) = expand(entries)
        self.assertEqual(instance.name, "elementwise_tiled_f32_pair_r32_c32_t1")
        self.assertEqual([str(each) for each in instance.slots[0].members], ["mine", "relu"])
        self.assert_refused(8, "did you mean 'mine'?", expression="a\n  pair: [mien]")
        self.assert_refused(8, "rename this set", expression="a\n  relu: [mine]")

    def test_names_that_the_library_uses(self):
        read(name="relu", inputs="[x]", expression="max(x, 0)")
        self.assert_refused(3, "Kiln relies on its own relu", name="relu")
        self.assert_refused(3, "rename this one", name="all")
        self.assert_refused(7, "give it 2", expression="relu.backward(a)")
        self.assert_refused(7, "unknown function 'mine'", expression="mine(a)")

    def test_a_repeated_part_is_computed_once(self):
        steps = read(expression="exp(a) / (1 + EXP(a))").functions[0].steps
        operations = [step.operation for step in steps]
        self.assertEqual(operations, ["input", "exp", "constant", "add", "divide"])
