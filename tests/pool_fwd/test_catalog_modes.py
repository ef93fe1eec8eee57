"""Turns on the other reductions in a copy of the catalog, builds them for the host, checks them."""

import struct

from tests.support.project import ROOT, FolderTest, run

MODES = ("min", "absmax", "sum", "norm1", "norm2")
INSTANCES = ("general_f16_*", "team_f16_*_rows*", "slide_f16_*_rows_v4_w2*", "direct_f16_*_b128_v8")
LINE = ("pool-fwd", "--dtype", "f16", "--shape", "1,1,6", "--window", "2", "--stride", "2")
X = (3.0, -4.0, -4.0, 0.0, 6.0, 8.0)
# The values, and the plane indices of the modes that have them.
EXPECTED = {
    "min": ((-4, -4, 6), (1, 2, 4)),
    "absmax": ((4, 4, 8), (1, 2, 5)),
    "sum": ((-1, -4, 14), None),
    "norm1": ((7, 4, 14), None),
    "norm2": ((5, 4, 10), None),
}


def write_npy(path, values):
    header = f"{{'descr': '<f4', 'fortran_order': False, 'shape': (1, 1, {len(values)}), }}"
    start = b"\x93NUMPY\x01\x00" + struct.pack("<H", 118) + header.ljust(117).encode() + b"\n"
    path.write_bytes(start + struct.pack(f"<{len(values)}f", *values))


def read_npy(path, layout):
    return struct.unpack(layout, path.read_bytes()[-struct.calcsize(layout) :])


class CatalogModesTest(FolderTest):
    def bench(self, *words):
        return run(self.folder / "build/bin/kiln-bench", *words)

    def test_other_modes(self):
        stock = (ROOT / "instances.yaml").read_text(encoding="utf-8")
        edited = stock.replace("mode: [max, avg]", f"mode: [{', '.join(MODES)}]")
        globs = ";".join(f"pool_fwd_{glob}" for glob in INSTANCES)
        catalog = self.write("instances.yaml", edited)
        self.configure(f"-DKILN_CATALOG={catalog}", f"-DKILN_INSTANCES={globs}", "-DKILN_STRICT=ON")
        self.build()
        self.check_each_template()
        self.check_values()
        self.refuse(self.bench(*LINE, "--mode", "max"), 1, "add it to `mode` in the catalog")

    def check_each_template(self):
        names = self.succeed(self.bench("list", "pool-fwd"))
        for template in ("general", "team", "slide", "direct"):
            for mode in MODES:
                self.assertIn(f"pool_fwd_{template}_f16_{mode}", names)
        suite = self.folder / "build/generated/pool_fwd/tile_tests.txt"
        for init in ("integers", "normal"):
            self.succeed(self.bench("suite", suite, "--no-time", "--init", init))

    def check_values(self):
        write_npy(self.folder / "x.npy", X)
        files = ("--inputs", self.folder, "--dump", self.folder / "out")
        for mode, (values, indices) in EXPECTED.items():
            with self.subTest(mode):
                flags = ("--indices", "plane") if indices else ()
                self.succeed(self.bench(*LINE, "--mode", mode, "--no-time", *flags, *files))
                self.assertEqual(read_npy(self.folder / "out/y.npy", "<3e"), values)
                if indices:
                    self.assertEqual(read_npy(self.folder / "out/indices.npy", "<3i"), indices)
