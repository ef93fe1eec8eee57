"""Groups of chips in a catalog, and the tables that must have a line for each chip."""

from codegen.targets import TARGET_GROUPS, TARGETS
from tests.support.project import ROOT, FolderTest, codegen

ENTRY = "version: 1\npool_bwd:\n  - {{kernel: general, types: any, targets: {}}}\n"


class Groups(FolderTest):
    def built_for(self, platform, words):
        catalog = self.write("catalog.yaml", ENTRY.format(words))
        flags = ["--platform", platform, "--targets", ",".join(TARGET_GROUPS[platform])]
        self.succeed(codegen("--catalog", catalog, "--output", self.folder / "out", *flags))
        line = (self.folder / "out/manifest.cmake").read_text().splitlines()[-1]
        return " ".join(word for word in line.rstrip(")").split() if word in TARGETS)

    def test_a_chip_stands_for_itself_alone(self):
        self.assertEqual(self.built_for("amd", "[gfx942, gfx1100]"), "gfx942 gfx1100")

    def test_groups(self):
        self.assertEqual(
            self.built_for("amd", "[RDNA4, cdna, gfx942]"), "gfx90a gfx942 gfx950 gfx1200 gfx1201"
        )
        self.assertEqual(self.built_for("nvidia", "nvidia_small"), "sm_86 sm_89 sm_120")

    def test_every_amd_chip_has_its_figures(self):
        table = (ROOT / "runtime/platform/amd/chips.h").read_text()
        for name in TARGET_GROUPS["amd"]:
            self.assertIn(f'{{"{name}",', table)


class Thin(FolderTest):
    def test_every_tuning_and_every_type_is_kept(self):
        entries = [
            ("[f16, bf16, f32]", 128),
            ("[f16, bf16]", 256),
            ("f16", 512),
            ("[f16, f64]", 64),
        ]
        text = "version: 1\nbatchnorm_bwd:\n" + "".join(
            f"  - {{kernel: general, types: {types}, block_size: {size}}}\n"
            for types, size in entries
        )
        flags = ["--catalog", self.write("catalog.yaml", text), "--targets", "sm_90", "--thin"]
        self.succeed(codegen(*flags, "--output", self.folder))
        self.assertEqual(
            {path.stem.partition("general_")[2] for path in self.folder.rglob("*.hip")},
            {"f16_b128", "bf16_b256", "f16_b512", "f64_b64", "f32_b128"},
        )


class Spread(FolderTest):
    def test_all_instances_for_the_main_chip_and_each_template_for_all(self):
        flags = ["--platform", "amd", "--targets", ",".join(TARGET_GROUPS["amd"]), "--output"]

        def builds(*more):
            self.succeed(codegen("--operations", "pool_bwd", *more, *flags, self.folder))
            lines = (self.folder / "manifest.cmake").read_text().splitlines()
            calls = [line.rstrip(")").split() for line in lines if "add_instance" in line]
            return {(call[0], call[1], chip) for call in calls for chip in call if chip in TARGETS}

        whole, spread = builds(), builds("--spread")
        self.assertLess(len(spread), len(whole) / 3)
        self.assertLessEqual({build for build in whole if build[2] == "gfx942"}, spread)
        self.assertEqual({build[0] for build in spread}, {build[0] for build in whole})
        self.assertEqual({build[1:] for build in spread}, {build[1:] for build in whole})
