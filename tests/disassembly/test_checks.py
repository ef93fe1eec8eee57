"""Each rule and count fails where it should, on listings in the shape of real kernels' loops."""

import unittest

from codegen.targets import TARGETS
from tests.disassembly import findings
from tests.disassembly.findings import Finding
from tests.disassembly.flow import read_blocks
from tests.disassembly.hoists import lifted_wrongly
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


def examine(listing, target="gfx942", launch=(256, 2, 0), registers=64, scratch=0, template="a/b"):
    blocks = read_blocks(listing.splitlines())
    launches = {Launch(*launch)} if launch else set()
    chip = TARGETS[target]
    return Finding.of(Kernel("a_b", template, "k", chip, blocks, launches, registers, scratch))


def loop(*body):
    return "\n".join(["<L0>:", *body, "s_cbranch_scc0 L0", "s_endpgm"])


def faults(*arguments, **settings):
    return "\n".join(examine(*arguments, **settings).broken_rules)


def missed(*arguments, **settings):
    return examine(*arguments, **settings).misses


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
        self.assertIn("scratch", faults(spill, scratch=8, launch=None))
        self.assertIn("scratch", faults(spill, scratch=8, template="a/general"))
        self.assertEqual(faults(spill, scratch=8, template="a/general", launch=None), "")


class Counts(unittest.TestCase):
    def test_matrix_loop(self):
        lean = ["s_barrier", "ds_read_b128 v[0:3], v4", "v_perm_b32 v0, v1, v2, s0", MFMA, MFMA]
        self.assertEqual(missed(loop(*lean)), {})
        slow = loop(*lean, *["ds_read_u16 v0, v1", "s_waitcnt lgkmcnt(0)", "v_or_b32 v0, v1"] * 5)
        for chip in ("gfx942", "gfx950"):
            expected = {"two_byte_reads": 5, "lds": 3, "valu": 3, "waits": 5}
            self.assertEqual(missed(slow, chip), expected)
        self.assertEqual(missed(slow, launch=None), {})

    def test_rdna_has_only_the_first_count_of_a_matrix_loop(self):
        slow = loop("ds_load_u16_d16_hi v0, v1", "v_wmma_f32_16x16x16_bf16 v[0:7], v[8:15]")
        for chip in ("gfx1100", "gfx1201"):
            self.assertEqual(missed(slow, chip), {"two_byte_reads": 1})

    def test_a_deeper_instruction_is_more_work(self):
        deep = "v_mfma_f32_16x16x32_bf16 v[0:3], v[4:7], v[8:11], v[0:3]"
        self.assertEqual(missed(loop("ds_read_b128 v[0:3], v4", deep), "gfx950"), {})
        self.assertEqual(missed(loop("ds_read_b128 v[0:3], v4", MFMA), "gfx950"), {"lds": 1})

    def test_an_inner_loop_counts_apart(self):
        inner = ["<L1>:", "ds_read_u16 v0, v1", "s_cbranch_scc1 L1"]
        self.assertEqual(missed(loop(*inner, MFMA)), {})

    def test_loads_in_flight(self):
        wait = "s_waitcnt vmcnt(0)"
        self.assertEqual(missed(loop(*[LOAD] * 4, wait)), {})
        self.assertEqual(missed(loop(LOAD, "s_waitcnt vmcnt(3)", LOAD)), {})
        in_pairs = loop(*[LOAD, "s_waitcnt vmcnt(1)"] * 4)
        self.assertEqual(missed(in_pairs), {"most_loads": 2, "fewest_loads": 2})
        with_tail = "\n".join([*[LOAD] * 4, wait, loop(LOAD, wait)])
        self.assertEqual(missed(with_tail), {"fewest_loads": 1})
        inner = ["<L1>:", *[LOAD] * 4, wait, "s_cbranch_scc1 L1"]
        self.assertEqual(missed(loop(LOAD, wait, *inner)), {})
        narrow = loop(*["global_load_dwordx2 v[0:1], v[4:5], off"] * 8, wait)
        self.assertEqual(missed(narrow), {"most_loads": 0})
        on_rdna = loop(*["global_load_b128 v[0:3], v[4:5], off"] * 3, "s_wait_loadcnt 0x0")
        self.assertEqual(missed(on_rdna, "gfx1201"), {"most_loads": 3, "fewest_loads": 3})

    def test_occupancy(self):
        self.assertEqual(missed("s_endpgm", launch=(256, 2, 32768), registers=256), {})
        self.assertEqual(missed("s_endpgm", registers=257), {"waves": 1})
        self.assertEqual(missed("s_endpgm", launch=(256, 2, 40000)), {"waves": 1, "blocks": 1})
        self.assertEqual(missed("s_endpgm", "gfx950", launch=(256, 2, 40000)), {})
        self.assertEqual(missed("s_endpgm", "gfx1100", (64, 3, 65536)), {"waves": 1, "blocks": 1})

    def test_dpp(self):
        exchange = "ds_bpermute_b32 v0, v1, v2"
        self.assertEqual(missed(loop(exchange)), {"dpp": 0})
        self.assertEqual(missed(loop(exchange, "v_add_f32_dpp v1, v1, v1 row_ror:8")), {})


class Hoists(unittest.TestCase):
    def lifted(self, ways_in):
        module = "define void @k() {{\nnode:\n{}\ndefault:  ; preds = " + ways_in + "\n{}"
        cast = "  %cast = bitcast i32 %word to float"
        before = module.format("", cast)
        self.assertEqual(list(lifted_wrongly(before, before)), [])
        return len(list(lifted_wrongly(before, module.format(cast, ""))))

    def test_only_a_block_with_two_ways_in_loses_its_value(self):
        self.assertEqual(self.lifted("%low, %high"), 1)
        self.assertEqual(self.lifted("%node"), 0)


class Verdict(unittest.TestCase):
    def faults(self, *words, **keywords):
        return list(findings.faults([examine(*words, **keywords)]))

    def test_a_sound_kernel_has_no_fault(self):
        self.assertEqual(self.faults("s_endpgm"), [])

    def test_a_missed_count_is_a_fault(self):
        fault = "a_b k gfx942: 1 waves on each SIMD (waves: at least 2)"
        self.assertEqual(self.faults("s_endpgm", registers=300), [fault])

    def test_a_broken_rule_is_a_fault(self):
        self.assertEqual(len(self.faults("flat_load_dword v0, v[4:5]")), 1)
