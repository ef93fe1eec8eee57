"""kiln-bench's command line."""

import ast
import csv
import struct

from tests.support.project import FolderTest, bench

LINE = "batchnorm-bwd --dtype f16 --layout nhwc --shape 2,8,3,3"
SMALL = ["batchnorm-bwd", "--shape", "4,2", "--no-time"]


def npy(shape, values, code="f", order=False):
    description = {"e": "<f2", "f": "<f4", "d": "<f8", "i": "<i4"}[code]
    header = repr({"descr": description, "fortran_order": order, "shape": shape}).encode() + b"\n"
    data = struct.pack(f"<{len(values)}{code}", *values)
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header + data


def read_npy(path):
    content = path.read_bytes()
    end = 10 + struct.unpack("<H", content[8:10])[0]
    header = ast.literal_eval(content[10:end].decode())
    code = {"<f2": "e", "<f4": "f", "<f8": "d"}[header["descr"]]
    return header["shape"], [value for (value,) in struct.iter_unpack(f"<{code}", content[end:])]


class Sweeps(FolderTest):
    def rows(self, *arguments, status=0, stdin=None):
        table = self.folder / "results.csv"
        self.done = bench(*arguments, "--csv", table, stdin=stdin)
        self.assertEqual(self.done.returncode, status, self.done.stderr)
        with table.open(newline="") as file:
            return list(csv.DictReader(file))

    def test_csv(self):
        rows = self.rows(*LINE.split())
        self.assertEqual({row["problem"] for row in rows}, {LINE})
        self.assertEqual({row["status"] for row in rows}, {"pass", "unsupported"})
        listed = self.succeed(bench("list", "batchnorm-bwd")).split()
        self.assertEqual(sorted(row["instance"] for row in rows), sorted(listed))
        times = [float(row["time_us"]) for row in rows if row["status"] == "pass"]
        self.assertEqual(times, sorted(times))

        (chosen,) = (row["instance"] for row in rows if row["chosen"] == "1")
        (row,) = self.rows(*LINE.split(), "--instance", "auto", "--no-verify", "--no-time")
        self.assertEqual((row["instance"], row["status"]), (chosen, "unchecked"))

    def test_explain(self):
        text = self.succeed(bench(*SMALL, "--explain"))
        self.assertIn("refuses: it is for f16/f16, not f32/f32", text)
        self.assertRegex(text, r"the library chooses batchnorm_bwd_\w+, because")

    def test_nothing_ran(self):
        self.refuse(bench(*SMALL, "--instance", "typo*"), 1, "nothing ran", "typo*")
        self.refuse(bench(*SMALL, "--instance", "*_f64_*"), 1, "nothing ran")
        self.refuse(bench("suite", self.write("empty.txt", "# nothing\n")), 1, "nothing ran")

    def test_wrong_calls(self):
        for line, words in {
            "softmax --shape 2,2": "unknown operation 'softmax'",
            "batchnorm-bwd": "--shape is missing",
            "batchnorm-bwd --shape 2,x": "'2,x'",
            "batchnorm-bwd --shape 2,-3": "-3",
            "batchnorm-bwd --shape 4294967296,4294967296": "overflows",
            "batchnorm-bwd --shape 4000000,4000000": "host memory",
            "batchnorm-bwd --shape 2,3 --layout nhwc": "rank 4",
            "batchnorm-bwd --shape 2,3 --shape 2,4": "twice",
            "batchnorm-bwd --shape 2,3 --epsilon -1": "epsilon is -1",
            "batchnorm-bwd --shape 2,3 --type z=f16": "'--type z=f16'",
            "batchnorm-bwd --shape 2,3 --seed": "needs a value",
            "suite missing.txt": "missing.txt",
            "list softmax": "softmax",
        }.items():
            with self.subTest(line):
                self.refuse(bench(*line.split()), 2, words)

    def test_suites_as_saved(self):
        text = f"# A comment\n{LINE}  # and another\n\n{LINE} --stats recompute\n"
        clean = self.rows("suite", "-", "--no-time", stdin=text)
        self.assertEqual({row["problem"] for row in clean}, {LINE, f"{LINE} --stats recompute"})
        for saved in ("\ufeff" + text.replace("\n", "\r\n"), text.replace("\n", "\r").rstrip()):
            self.assertEqual(self.rows("suite", "--no-time", self.write("s.txt", saved)), clean)
        loud = self.rows("suite", "-", "--no-time", stdin=text.upper())
        self.assertEqual([row["status"] for row in loud], [row["status"] for row in clean])
        self.refuse(bench("suite", self.write("s.txt", text.encode("utf-16"))), 2, "UTF-8")

    def test_suite_goes_on_after_a_bad_line(self):
        path = self.write("s.txt", f"{LINE} --bad\n{'x' * 5000}\n{LINE}\n")
        rows = self.rows("suite", path, "--no-time", "--instance", "auto", status=2)
        self.assertEqual([row["status"] for row in rows], ["pass"])
        self.refuse(self.done, 2, f"{path}:1: '--bad'", f"{path}:2: the line is past the limit")

    def test_csv_never_replaces_the_suite(self):
        path = self.write("s.txt", LINE)
        self.refuse(bench("suite", path, "--csv", path), 2, "overwrite")
        self.assertEqual(path.read_text(), LINE)


class Files(FolderTest):
    def test_inputs_and_dump(self):
        self.write("x.npy", npy((4, 2), [1, 1, 3, 3, 0, 4, 0, 4], "d", order=True))
        self.write("dy.npy", npy((4, 2), [0.25, 1, 0, 1, 1.75, 1, 1, 1], "e"))
        self.write("scale.npy", npy((2,), [2, 1]))
        dump = self.folder / "new" / "dump"
        flags = ["--dtype", "bf16", "--strides", "dx=1,4", "--epsilon", "1e-30", "--print"]
        text = self.succeed(bench(*SMALL, *flags, "--inputs", self.folder, "--dump", dump))
        dx = ((4, 2), [0.25, 0, -0.25, 0, 0.75, 0, -0.75, 0])
        self.assertEqual(read_npy(dump / "dx.npy"), dx)
        self.assertEqual(read_npy(dump / "dx.ref.npy"), dx)
        self.assertEqual(read_npy(dump / "mean.npy"), ((2,), [2, 2]))
        self.assertEqual(read_npy(dump / "dscale.npy"), ((2,), [2.5, 0]))
        self.assertRegex(text, r"dbias \(f32\)\s+\[:\] +3 +4")

    def test_bad_inputs(self):
        self.refuse(bench(*SMALL, "--inputs", self.folder), 2, "x.npy")
        for content, words in (
            (npy((2, 4), [0] * 8), "its shape is (2, 4), but the operand's is (4, 2)"),
            (npy((4, 2), [0] * 7), "ends 1 elements early"),
            (npy((4, 2), [0] * 8, "i"), "'<i4'"),
            (b"1,2,3,4,5,6,7,8\n", "not a .npy file"),
        ):
            self.write("x.npy", content)
            self.refuse(bench(*SMALL, "--inputs", self.folder), 2, "x.npy", words)

    def test_inputs_say_what_was_read(self):
        self.write("dY.NPY", npy((4, 2), [1] * 8))
        self.write("gamma.npy", npy((2,), [1, 1]))
        done = bench(*SMALL, "--inputs", self.folder, "--print")
        self.assertRegex(self.succeed(done), r"dbias \(f32\)\s+\[:\] +4 +4\n")
        self.assertIn("read dy; made up x, scale, mean, inv_std;", done.stderr)
        self.assertIn("no operand is named as gamma.npy", done.stderr)
        self.write("dy.npy", npy((4, 2), [2] * 8))
        self.refuse(bench(*SMALL, "--inputs", self.folder), 2, "both dY.NPY and dy.npy")

    def test_indices(self):
        line = ["pool-bwd", "--shape", "1,1,4", "--window", "2", "--stride", "2", "--no-time"]
        self.refuse(bench(*line, "--inputs", self.folder), 2, "none of dy.npy, indices.npy")
        for content, words in (
            (npy((1, 1, 2), [1, 2]), "save little-endian u8, i32 or i64"),
            (npy((1, 1, 2), [1, 256], "i"), "holds 256"),
        ):
            self.write("indices.npy", content)
            flags = ["--indices", "window", "--type", "indices=u8", "--inputs", self.folder]
            self.refuse(bench(*line, *flags), 2, words)
        self.write("indices.npy", npy((1, 1, 2), [1, 2], "i"))
        text = self.succeed(bench(*line, "--inputs", self.folder, "--init", "ones", "--print"))
        self.assertRegex(text, r"dx \(f32\)\s+\[0,0,:\] +0 +1 +1 +0\n")

    def test_a_dump_replays(self):
        for number, line in enumerate(
            (
                "pool-bwd --shape 1,2,6 --window 2 --type indices=i64",
                "conv-bwd-weight --shape 1,2,6 --filters 2 --window 2 --accumulate",
                "batchnorm-fwd --shape 4,2",
            )
        ):
            first, second = self.folder / f"first{number}", self.folder / f"second{number}"
            self.succeed(bench(*line.split(), "--no-time", "--seed", "7", "--dump", first))
            done = bench(*line.split(), "--no-time", "--inputs", first, "--dump", second)
            self.succeed(done)
            self.assertTrue(done.stderr.endswith("made up nothing\n"), done.stderr)
            for path in first.iterdir():
                self.assertEqual(path.read_bytes(), (second / path.name).read_bytes(), path)
