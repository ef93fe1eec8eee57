"""The least and largest blocks that a catalog may ask for hold their sums, in the widest type."""

from tests.support.project import FolderTest, run

CATALOG = """\
version: 1
batchnorm_bwd:
  - {kernel: general, types: f64, stats: recompute, block_size: [64, 1024]}
  - {kernel: per_block, types: f64, stats: recompute, walk: [rows, runs], block_size: [64, 1024]}
"""


class BlockSizes(FolderTest):
    def test_every_wave_has_room(self):
        catalog = self.write("catalog.yaml", CATALOG)
        self.configure("-DKILN_PLATFORM=host", "-DKILN_TARGETS=sm_90", f"-DKILN_CATALOG={catalog}")
        self.build()
        program = self.folder / "build/bin/kiln-bench"
        line = "batchnorm-bwd --dtype f64 --stats recompute --no-time --shape"
        output = self.succeed(run(program, "suite", "-", stdin=f"{line} 8,3,32,32\n{line} 99,16\n"))
        for instance in ("general_f64_recompute_b1024", "runs_b1024", "rows_b1024", "rows_b64"):
            self.assertRegex(output, rf"pass .*{instance}")
