"""The files beside this one are the last release's, and are never edited: its catalog, with the
names of its instances for gfx942 and sm_90, its tuning file and its example."""

import re
from functools import cache
from pathlib import Path

from codegen.catalog import read_catalog
from codegen.expand import expand
from codegen.library import read_library
from tests.support.project import ROOT, FolderTest, run

HERE = Path(__file__).parent

LAST = "--dtype bf16 --layout nhwc --shape 2,16,6,6"

# Instances of each operation, and a problem that each takes.
SAMPLES = {
    "batchnorm_bwd_general_f32_recompute_b256": "batchnorm-bwd --shape 9,4 --stats recompute",
    "batchnorm_fwd_on_chip_bf16_rows_b256_s64": f"batchnorm-fwd {LAST}",
    "batchnorm_infer_flat_bf16_b256_d1": "batchnorm-infer --dtype bf16 --shape 2,4,16,16",
    "conv_bwd_weight_gemm_matrix_bf16_k128_c128_d32_b256_r2_registers": (
        f"conv-bwd-weight {LAST} --filters 8 --window 1,1"
    ),
    "elementwise_stream_any_add_b128_l4": f"elementwise {LAST} --fn add",
    "pool_bwd_general_any": f"pool-bwd {LAST} --window 2,2",
    "pool_fwd_direct_bf16_avg_b128_v4": f"pool-fwd {LAST} --window 2,2 --mode avg",
}


@cache
def instances_of(path):
    library = read_library(ROOT / "templates")
    return expand(read_catalog(path, library).entries)


class Released(FolderTest):
    def test_the_catalog_gives_the_same_instances(self):
        names = {
            instance.name
            for instance in instances_of(HERE / "instances.yaml")
            if {"gfx942", "sm_90"} & set(instance.targets)
        }
        self.assertEqual(set((HERE / "names.txt").read_text().split()) - names, set())

    def test_every_tuning_entry_has_its_instance(self):
        wanted = set(re.findall(r"^[0-9a-f]{16} (\w+)", (HERE / "h100.txt").read_text(), re.M))
        self.assertGreater(len(wanted), 50)
        for catalog in (HERE / "instances.yaml", ROOT / "instances.yaml"):
            names = {each.name for each in instances_of(catalog) if "sm_90" in each.targets}
            self.assertEqual(wanted - names, set(), catalog)

    def test_they_build_and_run(self):
        self.configure(
            f"-DKILN_CATALOG={HERE / 'instances.yaml'}",
            f"-DKILN_TUNING_FILES={HERE / 'h100.txt'}",
            f"-DKILN_INSTANCES={';'.join(SAMPLES)}",
        )
        self.build()
        build = self.folder / "build"
        suite = "".join(f"{line} --instance {name} --no-time\n" for name, line in SAMPLES.items())
        text = self.succeed(run(build / "bin/kiln-bench", "suite", "-", stdin=suite))
        self.assertIn(f"runs: {len(SAMPLES)} pass", text)

        (library,) = build.rglob("libkiln.a")
        flags = [f"-I{ROOT / 'runtime/include'}", library, "-lm", "-pthread", "-Werror"]
        self.succeed(run("cc", HERE / "example.c", *flags, "-o", build / "example"))
        self.assertEqual(
            self.succeed(run(build / "example")),
            "channel 0: dscale 2.5, dbias 3, dx 0.25 -0.25 0.75 -0.75\n"
            "channel 1: dscale 0, dbias 4, dx 0 0 0 0\n",
        )
