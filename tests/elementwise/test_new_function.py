"""Adds functions to a copy of the catalog, builds them for the host, and checks their values: as
elementwise operations, after a convolution and as activations."""

import math
import re
import struct

from codegen.expression import CALLS
from tests.support.project import ROOT, FolderTest, run

# The first one's names would be trouble in C, the second has every call and operator, and the third
# has the most operands that are allowed.
DEFINITIONS = """
  new_main:
    inputs: [float, args]
    scalars: {return: 0.25, exp: -2}
    let: {index: return*(exp(float) - 1)}
    outputs:
      step_0: select(float > 0, float, index) - args/4*exp
      real: 1 - 2 - -step_0*3
  new_maths:
    inputs: [a, b]
    outputs:
      smooth: >
        sqrt(abs(a)) + 2*rsqrt(1 + b*b) + exp2(a/3) - expm1(b/3) + log(1 + a*a) - 3*log2(2 + b*b)
        + log1p(a*a/7) + pow(abs(b) + .5, a/5)
      bounded: >
        sin(a*pi) + 2*cos(b) + 3*atan(a) + 4*tanh(b) + 5*erf(a) + 6*sigmoid(b) + normal_cdf(a)
        + clamp(b, -1, 0.5)
      whole: floor(a) + 3*ceil(b) + 9*trunc(a*2) + 27*rint(b*2) + min(a, inf) - max(a, b)
      truths: >
        (a < b) + 2*(a > b) + 4*(rint(a) <= 0) + 8*(rint(a) >= 0) + 16*(rint(b) == 1)
        + 32*(rint(b) != 0)
  new_wide:
    inputs: [a, b, c, d, e, f, g, h]
    outputs: {p: a*b + c, q: d - e, r: f*g, s: h}
"""
TUNED = """\
  - {kernel: tiled, types: f32, function: new_main, tile_rows: 32, tile_columns: 64, thread_rows: 2}
"""
INSTANCES = (
    *("*_new_*", "elementwise_*_all_2to2_*", "elementwise_*to4_*", "elementwise_general_*_2to1_*"),
    *("conv_fwd_general_f16*", "conv_fwd_general_f32*", "batchnorm_?wd_general_f16_b*"),
)


def new_main(x, y):
    first = (x if x > 0 else 0.25 * (math.exp(x) - 1)) - y / 4 * 3
    return {"step_0": first, "real": -1 + first * 3}


def new_maths(a, b):
    roots = math.sqrt(abs(a)) + 2 / math.sqrt(1 + b * b)
    powers = 2 ** (a / 3) - math.expm1(b / 3) + (abs(b) + 0.5) ** (a / 5)
    logarithms = math.log(1 + a * a) - 3 * math.log2(2 + b * b) + math.log1p(a * a / 7)
    waves = math.sin(a * math.pi) + 2 * math.cos(b)
    ramps = 3 * math.atan(a) + 4 * math.tanh(b) + 5 * math.erf(a) + 6 / (1 + math.exp(-b))
    whole = math.floor(a) + 3 * math.ceil(b) + 9 * math.trunc(a * 2) + 27 * round(b * 2)
    truths = (a < b, a > b, round(a) <= 0, round(a) >= 0, round(b) == 1, round(b) != 0)
    return {
        "smooth": roots + powers + logarithms,
        "bounded": waves + ramps + math.erfc(-a / math.sqrt(2)) / 2 + min(max(b, -1), 0.5),
        "whole": whole + a - max(a, b),
        "truths": sum(truth << bit for bit, truth in enumerate(truths)),
    }


def mish(a):
    return a * math.tanh(math.log1p(math.exp(a)))


def read_manual():
    """The definitions and the commands that open it."""
    text = (ROOT / "docs/functions.md").read_text(encoding="utf-8")
    definitions, commands, *_ = re.findall(r"```(?:yaml|sh)\n(.*?)```", text, re.DOTALL)
    return definitions.removeprefix("functions:\n"), commands.splitlines()


def read_npy(path):
    content = path.read_bytes()
    start = 10 + int.from_bytes(content[8:10], "little")
    code = "<d" if b"f8" in content[:start] else "<f"
    return [value for (value,) in struct.iter_unpack(code, content[start:])]


class NewFunctionTest(FolderTest):
    def bench(self, *arguments):
        return self.succeed(run(self.folder / "build/bin/kiln-bench", *arguments))

    def check_values(self, expected, inputs, *flags):
        for dtype, tolerance in (("f32", 2e-5), ("f64", 1e-13)):
            dump = self.folder / f"{expected.__name__}_{dtype}"
            dump.mkdir()
            line = f"elementwise --fn {expected.__name__} --dtype {dtype} --shape 3,8,20 --no-time"
            self.bench(*line.split(), "--out-layout", "nwc", "--dump", dump, *flags)
            columns = [read_npy(dump / f"{name}.npy") for name in inputs]
            rows = [expected(*arguments) for arguments in zip(*columns, strict=True)]
            self.assertEqual(len(rows), 480)
            for name in rows[0]:
                for row, got in zip(rows, read_npy(dump / f"{name}.npy"), strict=True):
                    self.assertAlmostEqual(got, row[name], delta=tolerance, msg=f"{dtype} {name}")

    def check_mish_after_a_convolution(self):
        dump = self.folder / "mish"
        dump.mkdir()
        line = "conv-fwd --shape 1,1,9 --filters 1 --window 1 --after bias_mish --set gain=2"
        self.bench(*line.split(), "--no-time", "--dump", dump)
        x, (w,), bias, y = (read_npy(dump / f"{name}.npy") for name in ("x", "w", "bias", "y"))
        for one_x, one_bias, got in zip(x, bias, y, strict=True):
            self.assertAlmostEqual(got, 2 * mish(one_x * w + one_bias), delta=1e-5)

    def test_a_definition_is_all_that_it_takes(self):
        shipped = (ROOT / "instances.yaml").read_text(encoding="utf-8")
        definitions, commands = read_manual()
        edited = shipped.replace("\nfunctions:\n", "\nfunctions:" + DEFINITIONS + definitions)
        edited = edited.replace("\nelementwise:\n", "\nelementwise:\n" + TUNED)
        filters = ("-DKILN_INSTANCES=" + ";".join(INSTANCES), "-DKILN_STRICT=ON")
        self.configure(f"-DKILN_CATALOG={self.write('instances.yaml', edited)}", *filters)
        self.build()

        self.check_values(new_main, ("float", "args"), "--set", "exp=3")
        self.check_values(new_maths, ("a", "b"))
        for command in commands:
            self.bench(*command.split()[1:], "--no-time")
        self.check_mish_after_a_convolution()
        names = self.bench("list", "elementwise").split()
        templates = {name.split("_")[1] for name in names if name.startswith("elementwise_")}
        self.assertEqual(templates, {"general", "stream", "tiled", "staged"})
        self.bench("suite", self.folder / "build/generated/elementwise/tile_tests.txt", "--no-time")

    def test_the_definitions_have_every_call(self):
        self.assertEqual([name for name in CALLS if f"{name}(" not in DEFINITIONS], [])
