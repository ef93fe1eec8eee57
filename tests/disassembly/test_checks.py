"""Each rule and goal fails where it should, on listings in the shape of real kernels' loops."""

import unittest

from codegen.targets import TARGETS
from tests.disassembly.checks import GOALS, broken_rules
from tests.disassembly.flow import read_blocks
from tests.disassembly.kernel import Kernel, Launch

# The GEMM's loop as clang makes it from a barrier of fences alone: the write is last in the
# listing, and reaches the barrier by two branches back.
GEMM = """
    s_branch L1
<L0>:
    s_cbranch_scc0 L2
<L1>:
    {wait}
    {barrier}
    ds_read_u16 v1, v0
    s_waitcnt lgkmcnt(0)
    s_cbranch_vccnz L0
    {write} v82, v[66:69] offset:6144 // 000000002818: D9BE1800
    s_branch L0
<L2>:
    s_endpgm
"""
MFMA = "v_mfma_f32_16x16x16_f16 v[0:3], v[4:5], v[6:7], v[0:3]"
LOAD = "global_load_dwordx4 v[0:3], v[4:5], off"


def kernel(listing, target="gfx942", launch=(256, 2, 0), registers=64, scratch=0, template="a/b"):
    blocks = read_blocks(listing.splitlines())
    chip = TARGETS[target]
    return Kernel("a_b", template, "k", chip, blocks, Launch(*launch), registers, scratch)


def loop(*body):
    return "\n".join(["<L0>:", *body, "s_cbranch_scc0 L0", "s_endpgm"])


def faults(listing, *arguments, **settings):
    return "\n".join(broken_rules(kernel(listing, *arguments, **settings)))


def missed(listing, *arguments, **settings):
    examined = kernel(listing, *arguments, **settings)
    values = [(goal, goal.measure(examined)) for goal in GOALS]
    return {
        goal.title: value
        for goal, value in values
        if value is not None and not goal.is_met_by(value)
    }


class Rules(unittest.TestCase):
    def check_wait(self, target, write, barrier, useless, good):
        for wait in ("", *useless):
            listing = GEMM.format(wait=wait, barrier=barrier, write=write)
            self.assertIn(f"no wait from {write} at 2818", faults(listing, target), wait)
        self.assertEqual(faults(GEMM.format(wait=good, barrier=barrier, write=write), target), "")

    def test_lds_write_over_a_back_edge(self):
        useless = ["s_waitcnt vmcnt(0)", "s_waitcnt lgkmcnt(1)"]
        good = "s_waitcnt vmcnt(3) lgkmcnt(0)"
        self.check_wait("gfx942", "ds_write_b128", "s_barrier", useless, good)
        useless = ["s_wait_kmcnt 0x0", "s_wait_loadcnt_dscnt 0x1"]
        good = "s_wait_loadcnt_dscnt 0x100"
        self.check_wait("gfx1201", "ds_store_b128", "s_barrier_signal -1", useless, good)

    def test_global_store_over_a_back_edge(self):
        good = "s_waitcnt_vscnt null, 0x0"
        self.check_wait("gfx1100", "global_store_b32", "s_barrier", ["s_waitcnt vmcnt(0)"], good)
        useless = ["s_wait_loadcnt_dscnt 0x0", "s_wait_storecnt_dscnt 0x100"]
        good = "s_wait_storecnt_dscnt 0x0"
        self.check_wait("gfx1201", "global_store_b32", "s_barrier_signal -1", useless, good)

    def test_a_wait_that_a_branch_skips(self):
        skip = "s_cbranch_execz L9\ns_waitcnt lgkmcnt(0)\n<L9>:"
        listing = GEMM.format(wait=skip, barrier="s_barrier", write="ds_write_b32")
        self.assertIn("no wait", faults(listing))

    def test_flat_and_scratch(self):
        self.assertIn("1 flat", faults(loop("flat_load_dwordx4 v[0:3], v[4:5]")))
        spill = loop("scratch_store_dword off, v1, off")
        self.assertIn("scratch", faults(spill, scratch=8))
        self.assertEqual(faults(spill, scratch=8, template="a/general"), "")

    def test_the_gemm_keeps_its_counts(self):
        listing = loop("ds_read_u16 v0, v1", MFMA, MFMA)
        self.assertIn("1 two-byte LDS reads", faults(listing, template="a/gemm_matrix"))
        self.assertEqual(faults(listing, template="a/stem"), "")


class Goals(unittest.TestCase):
    def test_matrix_loop(self):
        lean = ["s_barrier", "ds_read_b128 v[0:3], v4", "v_perm_b32 v0, v1, v2, s0", MFMA, MFMA]
        self.assertEqual(missed(loop(*lean)), {})
        slow = ["ds_read_u16 v0, v1", "s_waitcnt lgkmcnt(0)", "v_or_b32 v0, v1, v2"] * 5
        self.assertEqual(list(missed(loop(*lean, *slow)).values()), [5, 3, 3, 5])

    def test_an_inner_loop_counts_apart(self):
        inner = ["<L1>:", "ds_read_u16 v0, v1", "s_cbranch_scc1 L1"]
        self.assertEqual(missed(loop(*inner, MFMA)), {})

    def test_loads_in_flight(self):
        self.assertEqual(missed(loop(*[LOAD] * 4, "s_waitcnt vmcnt(0)")), {})
        self.assertEqual(missed(loop(LOAD, "s_waitcnt vmcnt(3)", LOAD)), {})
        self.assertEqual(list(missed(loop(*[LOAD, "s_waitcnt vmcnt(1)"] * 4)).values()), [2, 2])
        wait = "s_waitcnt vmcnt(0)"
        with_tail = "\n".join([*[LOAD] * 4, wait, loop(LOAD, wait)])
        self.assertEqual(missed(with_tail), {"16-byte loads in flight in the loop with fewest": 1})

    def test_occupancy(self):
        self.assertEqual(missed("s_endpgm", launch=(256, 2, 32768), registers=256), {})
        self.assertEqual(missed("s_endpgm", registers=257), {"waves on each SIMD": 1})
        self.assertEqual(list(missed("s_endpgm", launch=(256, 2, 40000)).values()), [1, 1])
        self.assertEqual(missed("s_endpgm", "gfx950", launch=(256, 2, 40000)), {})

    def test_dpp(self):
        exchange = "ds_bpermute_b32 v0, v1, v2"
        self.assertEqual(list(missed(loop(exchange)).values()), [0])
        self.assertEqual(missed(loop(exchange, "v_add_f32_dpp v1, v1, v1 row_ror:8")), {})
