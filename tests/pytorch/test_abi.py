"""The C compiler checks the ctypes structs and constants against the headers."""

import ctypes
import re
import unittest

from kiln_torch import abi

from tests.support.project import ROOT, run


def c_name(struct):
    return "kiln" + re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", struct.__name__)


def conditions(struct):
    name = c_name(struct)
    yield f"sizeof({name}) == {ctypes.sizeof(struct)}"
    for field, kind in struct._fields_:
        member = f"(({name} *)0)->{field}"
        yield f"offsetof({name}, {field}) == {getattr(struct, field).offset}"
        yield f"sizeof({member}) == {ctypes.sizeof(kind)}"
        yield f"_Generic({member}, double: 1, default: 0) == {int(kind is ctypes.c_double)}"


def compile_assertions(assertions):
    lines = ["#include <kiln/kiln.h>", *(f'_Static_assert({a}, "{a}");' for a in assertions)]
    flags = ["-std=c11", "-fsyntax-only", "-I", ROOT / "runtime/include"]
    return run("cc", *flags, "-x", "c", "-", stdin="\n".join(lines))


class Abi(unittest.TestCase):
    def test_structs_and_constants(self):
        structs = [s for s in ctypes.Structure.__subclasses__() if s.__module__ == abi.__name__]
        self.assertIn(abi.BatchnormBwdDesc, structs)
        constants = [f"KILN_{name} == {v}" for name, v in vars(abi).items() if isinstance(v, int)]
        done = compile_assertions([*constants, *(c for s in structs for c in conditions(s))])
        self.assertEqual(done.returncode, 0, done.stderr)

    def test_swapped_fields_are_caught(self):
        class PoolFwdBuffers(ctypes.Structure):
            _fields_ = [(name, ctypes.c_void_p) for name in ("size", "y", "x", "indices")]

        done = compile_assertions(conditions(PoolFwdBuffers))
        self.assertNotEqual(done.returncode, 0)
        self.assertIn("offsetof(kiln_pool_fwd_buffers, y) == 8", done.stderr)
