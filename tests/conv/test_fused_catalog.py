"""What a catalog may compile into a convolution's epilogue, and with which arithmetic."""

from tests.support.project import FolderTest, codegen

CATALOG = """\
version: 1
functions:
  gated: {{inputs: [a, gate], outputs: {{{outputs}}}}}
conv_bwd_data:
  - {{kernel: hopper_im2col, types: f16, tile_filters: 64, tile_pixels: 64, after: gated,
     whole_inputs: {wholes}}}
"""
PRODUCT = "out: a*sigmoid(gate)"


class FusedCatalogs(FolderTest):
    def generate(self, outputs, wholes=1):
        path = self.write("catalog.yaml", CATALOG.format(outputs=outputs, wholes=wholes))
        return codegen("--catalog", path, "--output", self.folder / "out", "--targets", "sm_90")

    def source(self, outputs):
        self.succeed(self.generate(outputs))
        (path,) = (self.folder / "out" / "conv_bwd_data").glob("*.hip")
        return path.read_text()

    def test_sums_are_f32_and_so_get_no_fast_maths(self):
        self.assertIn("kiln_fast_sigmoid", self.source(PRODUCT))
        self.assertNotIn("kiln_fast_sigmoid", self.source(PRODUCT + ", total: out"))

    def test_more_whole_inputs_than_the_function_has(self):
        self.refuse(self.generate(PRODUCT, wholes=2), 1, "that many inputs")
