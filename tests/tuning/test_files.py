"""Tuning files, as the library and the generator read them."""

import os
import re
from unittest import mock

from tests.support.project import FolderTest, bench, codegen, run

LINE = "batchnorm-bwd --dtype f32 --shape 64,8"
GENERAL = "batchnorm_bwd_general_f32_b256"
PER_BLOCK = "batchnorm_bwd_per_block_f32_rows_b256"
CATALOG = "version: 1\nbatchnorm_bwd: [{kernel: general, types: f32, block_size: 256}]\n"

# Users store keys, so these must never change.
KEYS = {
    "batchnorm-bwd --dtype f32 --shape 64,8": "f8526b5f421fd0f5",
    "batchnorm-bwd --dtype f32 --shape 64,8 --stats recompute": "2829ebe9d17e3ada",
    "conv-bwd-weight --shape 1,2,5,5 --filters 2 --window 3,3 --pad 1,1": "21288c64a7d5db15",
    "elementwise --shape 4,8 --fn add": "1876eb6038b74eb3",
    "pool-fwd --shape 1,2,6,6 --window 2,2": "76ae84363e82a9b1",
    "pool-fwd --shape 1,2,6,6 --window 2,2 --mode avg": "f7f9e41547e8e284",
    "pool-fwd --shape 1,2,6,6 --window 2,2 --nan ignore": "b2b7bde26f871bac",
}


class Files(FolderTest):
    def setUp(self):
        super().setUp()
        self.device = re.search(r"on (.*); ", bench(*LINE.split(), "--no-time").stdout)[1]
        self.text = f"kiln-tunings 1\n\n[{self.device}]\n{KEYS[LINE]} {GENERAL} 0 1.5  # {LINE}\n"

    def explain(self, content, *flags):
        with mock.patch.dict(os.environ, KILN_TUNINGS=str(self.write("mine.txt", content))):
            return bench(*LINE.split(), "--no-time", "--instance", "auto", "--explain", *flags)

    def test_keys_are_stable(self):
        output = self.folder / "keys.txt"
        flags = ["--instance", "auto", "--split-k", "0", "--output", output]
        self.succeed(bench("tune", "-", *flags, stdin="\n".join(KEYS)))
        entries = re.findall(r"^(\w{16}) .*# (.*)$", output.read_text(), re.MULTILINE)
        self.assertEqual({line: key for key, line in entries}, KEYS)

    def test_every_verb_is_tuned_and_reported(self):
        layer = "--shape 1,2,5,5 --filters 2 --window 3,3"
        lines = [f"conv-{way} {layer}" for way in ("fwd", "bwd-data", "bwd-weight")]
        lines += [f"{line} --math tf32" for line in lines]
        lines += [f"{lines[0]} --{flag}" for flag in ("after relu", "after silu", "before relu")]
        for verb in ("groupnorm-fwd", "groupnorm-bwd", "layernorm-fwd", "layernorm-bwd"):
            lines += [f"{verb} --shape 2,4,6 {flag}" for flag in ("", "--rms", "--activation silu")]
        suite = self.write("suite.txt", "\n".join(lines))
        flags = ["--instance", "auto", "--split-k", "0"]
        output = self.folder / "all.txt"
        for words in (f"{len(lines)} tuned", f"{len(lines)} already there"):
            self.assertIn(words, self.succeed(bench("tune", suite, *flags, "--output", output)))
        self.assertEqual(output.read_text().count(" --shape "), len(lines))
        self.succeed(bench("suite", suite, *flags, "--csv", self.folder / "all.csv"))
        page = self.succeed(bench("report", self.folder / "all.csv"))
        for line in lines:
            self.assertIn(line.strip(), page)

    def test_entry_is_followed_however_saved(self):
        shouted = self.text.upper().replace(self.device.upper(), self.device)
        for saved in (self.text, "\ufeff" + self.text.replace("\n", "\r\n"), shouted.rstrip()):
            text = self.succeed(self.explain(saved))
            self.assertRegex(text, rf"chooses {GENERAL}, because it is the winner in \S+mine.txt")
            self.succeed(self.compile_in(saved))

    def test_entries_that_cannot_be_followed(self):
        text = self.succeed(self.explain(self.text.replace(GENERAL, "batchnorm_bwd_gone")))
        self.assertIn("skipped (batchnorm_bwd_gone is not in this build)", text)
        text = self.succeed(self.explain(self.text.replace(GENERAL, PER_BLOCK), "--offset", "1"))
        self.assertIn("refuses these options", text)
        text = self.succeed(self.explain(self.text.replace(self.device, "another")))
        self.assertIn("because it has the lowest estimated time", text)

    def test_plan_time_tells_entries_from_the_cost_model(self):
        suite = f"{LINE}\n{LINE} --stats recompute\n{LINE},2\n"
        with mock.patch.dict(os.environ, KILN_TUNINGS=str(self.write("mine.txt", self.text))):
            text = self.succeed(bench("plan-time", "-", stdin=suite))
        self.assertEqual(text.count(f"of 1 by a tuning entry ({LINE})"), 4)
        self.assertEqual(text.count("of 2 by the cost model"), 4)

    def compile_in(self, content):
        catalog = self.write("catalog.yaml", CATALOG)
        flags = ["--catalog", catalog, "--targets", "gfx942", "--output", self.folder / "out"]
        return codegen(*flags, "--tunings", self.write("mine.txt", content))

    def test_damaged_files(self):
        entry = self.text.splitlines()[-1]
        for content, line in (
            ("", 1),
            (self.text.replace("tunings 1", "tunings 2"), 1),
            (self.text.replace("]", ""), 3),
            (self.text.replace(f"[{self.device}]", ""), 4),
            (self.text.replace(KEYS[LINE], "12xy"), 4),
            (self.text.replace(" 0 1.5", " -1 1.5"), 4),
            (self.text.replace("1.5", "1,5"), 4),
            (self.text[: self.text.index(" 0 1.5")], 4),
            (self.text.replace(GENERAL, 'a"};'), 4),
            (self.text + entry, 5),
        ):
            with self.subTest(content):
                self.refuse(self.explain(content), 2, f"mine.txt:{line}: ")
                self.refuse(self.compile_in(content), 1, f"mine.txt:{line}: ")

    def test_build_of_winners(self):
        hostile = '[a "device" \\ with */ in it??/]'
        text = self.text.replace(self.device, "CPU model of gfx942").replace(GENERAL, PER_BLOCK)
        path = self.write("won.txt", f"{text}{hostile}\n{KEYS[LINE]} {GENERAL} 0 1\n")
        filters = ["-DKILN_OPERATIONS=batchnorm_bwd", "-DKILN_DTYPES=f32"]
        self.configure(f"-DKILN_WINNERS={path}", *filters)
        self.build()
        built = self.folder / "build/bin/kiln-bench"
        names = self.succeed(run(built, "list")).split()
        self.assertEqual([name for name in names if "_general_" not in name], [PER_BLOCK])
        self.assertIn(GENERAL, names)
        text = self.succeed(run(built, *LINE.split(), "--no-time", "--explain"))
        self.assertIn(f"{PER_BLOCK}, because it is the winner in the library's own tunings", text)
