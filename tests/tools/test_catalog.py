"""A bad catalog gets its file, line, cause and remedy; a good one reads the same however saved."""

import shutil

from codegen.catalog import read_catalog
from codegen.document import CatalogError
from codegen.expand import expand
from codegen.library import read_library
from tests.support.project import ROOT, FolderTest, codegen

CATALOG = """\
version: 1
batchnorm_bwd:
  - kernel: on_chip # a comment
    types: [f16, f32]
    walk: rows
    block_size: [128, 256]
    shared_kb: 64
"""
SECOND_ENTRY = "  - {kernel: on_chip, types: f32, walk: rows, block_size: 256, shared_kb: 64}\n"


class BadCatalogs(FolderTest):
    def check(self, content, line, *words):
        path = self.write("bad.yaml", content)
        done = codegen("--catalog", path, "--check")
        self.refuse(done, 1, *words)
        self.assertTrue(done.stderr.startswith(f"{path}:{line}: "), done.stderr)

    def check_edit(self, old, new, line, *words):
        self.assertIn(old, CATALOG)
        self.check(CATALOG.replace(old, new), line, *words)

    def test_keys(self):
        self.check_edit("block_size", "block_sise", 6, "'block_sise'", "did you mean 'block_size'")
        self.check_edit("batchnorm_bwd", "batchnorm", 2, "unknown key", "batchnorm_bwd")
        self.check(CATALOG + "    WALK: runs\n", 8, "repeated from line 5", "keep one")
        self.check_edit("    walk: rows\n", "", 3, "has no 'walk'", "add a line")

    def test_words(self):
        self.check_edit("on_chip", "onchip", 3, "unknown kernel 'onchip'", "'on_chip'")
        self.check_edit("f32]", "fp8]", 4, "'fp8'", "bf16")
        self.check_edit("f32]", "f16]", 4, "lists f16 twice")
        self.check(CATALOG + "    targets: gfx803\n", 8, "'gfx803'", "gfx90a")
        self.check(CATALOG + "    ranks: [4, 9]\n", 8, "'9'", "2, 3, 4, 5")

    def test_types_of_values(self):
        self.check_edit("256]", "large]", 6, "block_size is 'large'", "whole number")
        self.check_edit("256]", "2.5]", 6, "whole number")
        self.check_edit("256]", "[256]]", 6, "is a list")
        self.check_edit("[128, 256]", "[]", 6, "empty list")
        self.check_edit(": 64", ":", 7, "shared_kb is empty")
        self.check("version: 1\nbatchnorm_bwd: {kernel: general}\n", 2, "must be a list")

    def test_limits(self):
        self.check_edit("256]", "100]", 6, "a multiple of 64")
        self.check_edit(": 64", ": 8", 7, "holds 0 steps", "2 to 64")
        self.check_edit(": 64", ": 200", 3, "shared memory", "gfx90a has 65536", "other targets")
        self.check(CATALOG + SECOND_ENTRY, 8, "on_chip_f32_rows_b256_s64", "entry at line 3")

    def test_expansion_limit(self):
        sizes = f"{list(range(28, 228))}\n    slab_bytes: {list(range(32, 4097, 32))}"
        self.check_edit(": 64", f": {sizes}", 3, "102400 instances", "limit of 4096")

    def test_files(self):
        self.check_edit("version: 1", "version: 2", 1, "version 2", "use 1")
        self.check_edit("version: 1\n", "", 1, "has no 'version'")
        self.check_edit("    walk", "\twalk", 5, "not valid YAML", "no tabs")
        self.check("", 1, "empty")
        self.check(CATALOG.encode() + b"# caf\xe9\n", 8, "UTF-8")
        self.check("#" * 300_000, 1, "over 262144 bytes")
        self.check("[" * 5000, 1, "nested")
        self.refuse(codegen("--catalog", self.folder / "none.yaml", "--check"), 1, "none.yaml")


class DerivedValues(FolderTest):
    def test_the_targets_of_an_entry_must_agree(self):
        templates = self.folder / "templates"
        shutil.copytree(ROOT / "templates", templates)
        description = templates / "pool_fwd" / "general.yaml"
        text = description.read_text()
        description.write_text(text.replace("  depth: 2\n", "  depth: target.wave_size // 16\n"))
        library = read_library(templates)

        def depths(targets):
            entry = f"{{kernel: general, types: f32, mode: max, targets: {targets}}}"
            path = self.write("catalog.yaml", f"version: 1\npool_fwd: [{entry}]\n")
            entries = read_catalog(path, library).entries
            return [instance.derived["depth"] for instance in expand(entries)]

        self.assertEqual((depths("cdna"), depths("nvidia")), ([4], [2]))
        with self.assertRaisesRegex(CatalogError, "depth would be 4 on gfx942 but 2 on sm_90"):
            depths("[gfx942, sm_90]")

    def test_a_description_is_read_by_its_fields_however_it_is_laid_out(self):
        templates = self.folder / "templates"
        shutil.copytree(ROOT / "templates", templates)
        description = "{extends: general.yaml, source: team.hip.j2, derived: {depth: %s}}"
        entry = "{kernel: mine, types: f32, mode: max}"
        catalog = self.write("catalog.yaml", f"version: 1\npool_fwd: [{entry}]\n")
        for depth, words in (
            ("\"target['wave_size'] // 16\"", "depth would be 4 on gfx90a but 2 on gfx1030"),
            ("2 +", "mine.yaml:1: depth is not a Jinja expression"),
        ):
            self.write("templates/pool_fwd/mine.yaml", description % depth)
            self.refuse(
                codegen("--templates", templates, "--catalog", catalog, "--check"), 1, words
            )


class GoodCatalogs(FolderTest):
    def generate(self, content, *flags):
        self.output = self.folder / "generated"
        path = self.write("catalog.yaml", content)
        return codegen("--catalog", path, "--output", self.output, "--targets", "gfx942", *flags)

    def files(self, content, *flags):
        self.succeed(self.generate(content, *flags))
        return {path.name: path.read_bytes() for path in self.output.rglob("*") if path.is_file()}

    def names(self, *flags):
        files = self.files(CATALOG, *flags)
        return sorted(name[len("batchnorm_bwd_on_chip_") :] for name in files if ".hip" in name)

    def test_shipped_catalog(self):
        self.assertRegex(self.succeed(codegen("--check")), r"\d+ instances")

    def test_ways_of_saving(self):
        clean = self.files(CATALOG)
        for saved in (
            b"\xef\xbb\xbf" + CATALOG.replace("\n", "\r\n").encode(),
            CATALOG.encode("utf-16"),
            CATALOG.upper(),
            "---\n" + CATALOG.replace("\n", "  \n\n").rstrip(),
        ):
            self.assertEqual(self.files(saved), clean)

    def test_filters_and_stale_files(self):
        self.assertEqual(len(self.names()), 4)
        self.write("generated/mine.txt", "kept")
        self.assertEqual(
            self.names("--dtypes", "f32"), ["f32_rows_b128_s64.hip", "f32_rows_b256_s64.hip"]
        )
        self.assertEqual(self.names("--instances", "*f16*b256*"), ["f16_rows_b256_s64.hip"])
        self.assertEqual(len(self.names("--operations", "batchnorm-bwd", "--sample")), 2)
        self.assertTrue((self.output / "mine.txt").exists())

    def test_bad_filters(self):
        self.refuse(self.generate(CATALOG, "--dtypes", "f17"), 1, "'f17'")
        self.refuse(self.generate(CATALOG, "--operations", "softmax"), 1, "'softmax'")
        self.refuse(self.generate(CATALOG, "--instances", "nothing*"), 1, "'nothing*'")
        self.refuse(self.generate(CATALOG, "--platform", "nvidia"), 1, "'gfx942'", "sm_90")
