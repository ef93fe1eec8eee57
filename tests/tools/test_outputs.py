"""No command loses a file: not an input, not another's, and not its own earlier output."""

import os
import resource
import signal
import subprocess

from tests.support.project import FolderTest, bench

LINE = "batchnorm-bwd --shape 4,2"
QUICK = ["--instance", "*general*", "--no-time"]
PEERS = f'suite,problem,eager_us\nmine,"{LINE}",5\n'
ONE, TWO, THREE = (f"{key:016x} some_instance 0" for key in (1, 2, 3))


class Outputs(FolderTest):
    def setUp(self):
        super().setUp()
        self.suite = self.write("suite.txt", f"{LINE}\n")
        self.results = self.folder / "results.csv"
        self.succeed(bench("suite", self.suite, "--instance", "*general*", "--csv", self.results))

    def contents(self):
        return {path: path.read_bytes() for path in self.folder.rglob("*") if path.is_file()}

    def expect_no_change(self, arguments, status, *words):
        before = self.contents()
        self.refuse(bench(*arguments), status, *words)
        self.assertEqual(self.contents(), before)

    def start(self, *arguments, **options):
        command = [os.environ["KILN_BENCH"], *map(str, arguments)]
        return subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options
        )

    def test_an_output_whose_name_was_forgotten(self):
        other = self.write("other.txt", f"{LINE}\n")
        peers = self.write("peers.csv", PEERS)
        page = self.write("mine.html", "<!DOCTYPE html><title>Mine</title>")
        for arguments in (
            ["suite", "--csv", other, self.suite],
            ["suite", "--csv", peers, self.suite],
            [*LINE.split(), "--csv", other],
            ["report", "--output", peers, self.results],
            ["report", "--output", page, self.results],
        ):
            with self.subTest(arguments):
                self.expect_no_change(arguments, 2, "would overwrite", "which is not")
        self.expect_no_change(["tune", "--output", other, self.suite], 2, "kiln-tunings")
        tunings = self.write("tunings.txt", "kiln-tunings 1\n")
        self.expect_no_change(["merge", "--output", other, tunings], 2, "kiln-tunings")

    def test_an_input_under_another_name(self):
        (self.folder / "link").symlink_to(self.suite)
        self.expect_no_change(["suite", self.suite, "--csv", self.folder / "link"], 2, "an input")

    def test_dump_and_inputs(self):
        first, second = self.folder / "first", self.folder / "second"
        self.succeed(bench(*LINE.split(), *QUICK, "--dump", first))
        self.succeed(bench(*LINE.split(), *QUICK, "--dump", first))
        reading = [*LINE.split(), *QUICK, "--inputs", first, "--dump"]
        self.expect_no_change([*reading, f"{first}/."], 2, "overwrite the inputs")
        second.mkdir()
        (second / "dx.npy").symlink_to(first / "x.npy")
        self.expect_no_change([*reading, second], 2, "dx.npy, which is an input")
        (second / "dx.npy").unlink()
        (second / "dx.npy").write_text("notes")
        self.expect_no_change([*reading, second], 2, "not a .npy file")

    def test_a_run_in_which_nothing_ran(self):
        for first in (LINE.split(), ["suite", self.suite]):
            arguments = [*first, "--instance", "*_f64_*", "--csv", self.results]
            self.expect_no_change(arguments, 1, "nothing ran")

    def test_a_run_that_lacks_a_suite(self):
        old = self.results.read_text()
        done = bench("suite", self.suite, "absent.txt", *QUICK, "--csv", self.results)
        self.refuse(done, 2, "rows are in", "results.csv.partial")
        self.assertEqual(self.results.read_text(), old)

    def test_an_interrupted_run_keeps_both(self):
        old = self.results.read_text()
        suite = self.write("long.txt", "batchnorm-bwd --shape 5,2\n" * 100000)
        for number, draft in ((signal.SIGTERM, ".partial"), (signal.SIGKILL, ".partial1")):
            with self.start("suite", suite, *QUICK, "--csv", self.results) as process:
                while process.stdout.readline() != "\n":
                    pass
                process.stdout.readline()  # The second table comes after the first rows.
                process.send_signal(number)
                errors = process.communicate()[1]
            self.assertEqual(process.returncode, -number)
            self.assertEqual(draft in errors, number == signal.SIGTERM)
            self.assertEqual(self.results.read_text(), old)
            self.assertIn("--shape 5,2", (self.folder / f"results.csv{draft}").read_text())

    def test_a_failed_write(self):
        page = self.folder / "page.html"
        self.succeed(bench("report", self.results, "--output", page))
        for output, arguments in (
            (page, ["report", self.results, "--output"]),
            (self.results, ["suite", self.suite, *QUICK, "--csv"]),
        ):
            old = output.read_text()
            process = self.start(
                *arguments,
                output,
                preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (150, 150)),
            )
            self.assertIn("File too large", process.communicate()[1])
            self.assertEqual((process.returncode, output.read_text()), (2, old))
        self.assertFalse((self.folder / "page.html.partial").exists())

    def test_links_and_modes_stay(self):
        real = self.write("real.txt", "kiln-tunings 1\n")
        new = self.write("new.txt", f"kiln-tunings 1\n[card]\n{ONE} 5\n")
        for target, arguments, words in (
            (real, ["merge", new, "--output"], ONE),
            (self.results, ["batchnorm-bwd", "--shape", "6,2", *QUICK, "--csv"], "6,2"),
        ):
            link = target.with_suffix(".link")
            link.symlink_to(target.name)
            target.chmod(0o640)
            self.succeed(bench(*arguments, link))
            self.assertTrue(link.is_symlink())
            self.assertEqual(target.stat().st_mode & 0o777, 0o640)
            self.assertIn(words, target.read_text())

    def test_a_stream(self):
        text = self.succeed(bench(*LINE.split(), *QUICK, "--csv", "/dev/stdout"))
        self.assertIn("problem,instance", text)

    def test_comments_in_a_tuning_file_stay(self):
        old = (
            "\ufeff# Ours\nkiln-tunings 1 # v\n\n[card]  # rack 3\n"
            f"# About b\n{TWO} 9  # b, edited\n# The end"
        )
        new = (
            f"kiln-tunings 1\n[card]\n{ONE} 1 # a\n{TWO} 2 # b\n{THREE} 3 # c\n[other]\n{ONE} 4 # a"
        )
        expected = (
            f"\ufeff# Ours\nkiln-tunings 1 # v\n\n[card]  # rack 3\n{ONE} 1.00  # a\n"
            f"# About b\n{TWO} 2.00  # b, edited\n{THREE} 3.00  # c\n# The end\n"
            f"\n[other]\n{ONE} 4.00  # a\n"
        )
        for end in ("\n", "\r\n"):
            output = self.write("ours.txt", old.replace("\n", end))
            self.succeed(bench("merge", self.write("new.txt", new), "--output", output))
            self.assertEqual(output.read_bytes().decode(), expected.replace("\n", end))

    def test_tune_and_merge_change_nothing_when_they_fail(self):
        output = self.write("ours.txt", f"kiln-tunings 1\n# Mine\n[card]\n{ONE} 5\n")
        self.expect_no_change(["tune", self.suite, "--instance", "typo", "--output", output], 1)
        good = self.write("good.txt", f"kiln-tunings 1\n[card]\n{TWO} 5\n")
        self.expect_no_change(["merge", good, self.suite, "--output", output], 2, "suite.txt:1")
        old = output.read_text()
        self.succeed(bench("tune", self.suite, "--instance", "*general*", "--output", output))
        self.assertRegex(output.read_text().removeprefix(old), rf"^\n\[.*\]\n.* # {LINE}\n$")
