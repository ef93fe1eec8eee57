"""The `sample` and `rank` commands of bench/networks, from files to what they print."""

import io
import tempfile
import unittest
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

from bench.networks.__main__ import main

LINES = [f"conv-fwd --dtype f16 --shape {batch},4,9 --window 3" for batch in range(1, 21)]
KILN = """problem,chosen,status,time_us,floor_us
op --layout ncw --shape 1,1,pass,4,1
op --layout ncw --shape 2,1,pass,100,50
op --layout nwc --shape 3,1,pass,10,10
"""
PEERS = """suite,problem,cudnn_us,eager_us,compile_us
s,op --layout ncw --shape 1,2,3,
s,op --layout ncw --shape 2,,80,
s,op --layout nwc --shape 3,,,200
"""


class Commands(unittest.TestCase):
    def setUp(self):
        directory = tempfile.TemporaryDirectory()
        self.addCleanup(directory.cleanup)
        self.folder = Path(directory.name)

    def file(self, name, text):
        (self.folder / name).write_text(text, encoding="utf-8")
        return str(self.folder / name)

    def call(self, *arguments, status=0):
        output = io.StringIO()
        with redirect_stdout(output), redirect_stderr(output):
            self.assertEqual(main(list(arguments)), status, output.getvalue())
        return output.getvalue()

    def sample(self, lines, *options):
        return self.call("sample", self.file("all", "\n".join(lines)), *options).splitlines()[1:]

    def test_only_the_seed_decides_a_sample(self):
        first = self.sample(LINES, "--count=5", "--seed=1")
        self.assertEqual(len(set(first) & set(LINES)), 5)
        self.assertEqual(self.sample(LINES[::-1] * 2, "--count=5", "--seed=1"), first)
        self.assertNotEqual(self.sample(LINES, "--count=5", "--seed=2"), first)

    def test_an_excluded_problem_is_not_drawn_however_it_is_spelled(self):
        seen = self.file("seen", "conv-fwd --window=3 --stride 1 --shape 1,4,9 --dtype BF16 # old")
        drawn = self.sample(LINES, "--count=19", "--seed=1", "--exclude", seen)
        self.assertEqual(set(drawn), set(LINES[1:]))
        message = self.call("sample", seen, "--seed=1", status=2)
        self.assertIn("--count 300: there are only 1 problems", message)

    def test_ranks_by_difference_or_by_ratio(self):
        files = self.file("kiln.csv", KILN), self.file("peers.csv", PEERS)
        summary, peer, floor = self.call("rank", *files).split("\n\n")
        self.assertRegex(summary, r"3 +2\.00 +0\.50 +33\.3%  all")
        self.assertRegex(summary, r"1 +20\.00 +20\.00 +100\.0%  op nwc")
        self.assertRegex(peer, r"2 line.*\n.*\n +20\.0 +1\.25 .* 2\n +2\.0 +2\.00 .* 1$")
        self.assertRegex(floor, r"2 line.*\n.*\n +50\.0 +2\.00 .* 2\n +3\.0 +4\.00 .* 1$")
        _, peer, _ = self.call("rank", *files, "--relative", "--top=1").split("\n\n")
        self.assertRegex(peer, r"problem\n +2\.0 +2\.00 .* 1$")
