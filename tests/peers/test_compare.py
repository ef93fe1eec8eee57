"""The `compare` command, from CSV files to figures and exit status."""

import io
import re
import tempfile
import unittest
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

from bench.peers.__main__ import main
from bench.peers.report import shorten
from bench.peers.results import PeersRow, PeersWriter, read_peers
from bench.peers.suite import Line

KILN = """problem,instance,chosen,status,time_us,floor_us,device
"op --shape 1,2",quick,0,fail,1,5,H100
"op --shape 1,2",usual,1,pass,10,5,H100
"op  --shape 3,4",usual,1,pass,80,10,H100
"""
PEERS = """suite,problem,cudnn_us,eager_us,compile_us,device
first,"op --shape 3,4",,50,40,H100
first,"op --shape 1,2",80,90,100,H100
"""


def run(kiln: str, peers: str, *options: str) -> tuple[int, str, str]:
    output = io.StringIO()
    errors = io.StringIO()
    with tempfile.TemporaryDirectory() as directory:
        paths = [Path(directory, "kiln.csv"), Path(directory, "peers.csv")]
        paths[0].write_text(kiln, encoding="utf-8")
        paths[1].write_text(peers, encoding="utf-8")
        with redirect_stdout(output), redirect_stderr(errors):
            status = main(["compare", *map(str, paths), *options])
    return status, output.getvalue(), errors.getvalue()


class CompareTest(unittest.TestCase):
    def test_figures(self) -> None:
        status, output, errors = run(KILN, PEERS)
        self.assertEqual((status, errors), (0, ""))
        self.assertEqual(
            [line.split() for line in output.splitlines() if line[:1].isdigit()],
            [
                ["1,2", "10.0", "5.0", "cuDNN", "80.0", "8.00"],
                ["3,4", "80.0", "10.0", "torch.compile", "40.0", "0.50"],
            ],
        )
        self.assertIn("Speed-up, geometric mean: 2.00", output)
        self.assertIn("Worst line: 0.50 (3,4)", output)
        self.assertIn("Time over floor, geometric mean: 4.00", output)

    def test_files_as_a_spreadsheet_saves_them(self) -> None:
        header, rows = PEERS.split("\n", 1)
        semicolons = re.sub(
            r",(?!\d\")", ";", f"\ufeffMy run\n\n{header.upper()}\n,,,,,\n \n{rows}"
        )
        self.assertEqual(run(KILN, semicolons), run(KILN, PEERS))

    def test_each_suite_has_its_own_mean(self) -> None:
        _, output, _ = run(KILN, PEERS.replace("first", "second", 1), "--markdown")
        first, second = output.split("### second")
        self.assertIn("- Speed-up, geometric mean: 8.00", first)
        self.assertIn("- Speed-up, geometric mean: 0.50", second)
        self.assertIn("| ------- | ------: |", first)

    def test_a_faulty_line_is_named_and_left_out(self) -> None:
        cases = {
            "status 'fail'": (KILN.replace("1,pass,80", "1,fail,80"), PEERS),
            "is missing": (KILN.replace("1,pass,80", "0,pass,80"), PEERS),
            "not timed": (KILN.replace("1,pass,80", "1,pass,"), PEERS),
            "no peer": (KILN, PEERS.replace(",50,40", ",,")),
            "missing from the peers": (
                KILN,
                PEERS.replace('first,"op --shape 3,4",,50,40,H100', ""),
            ),
        }
        for message, (kiln, peers) in cases.items():
            with self.subTest(message):
                status, output, errors = run(kiln, peers)
                self.assertEqual(status, 1)
                self.assertRegex(errors, f"{message}.*op --shape 3,4")
                self.assertIn("Speed-up, geometric mean: 8.00", output)

    def test_nothing_to_compare_fails(self) -> None:
        status, output, _ = run(KILN.splitlines()[0], PEERS)
        self.assertEqual(status, 1)
        self.assertIn("left out as failed or missing: 2", output)

    def test_unverified_lines_are_counted(self) -> None:
        status, output, _ = run(KILN.replace("pass", "unchecked"), PEERS)
        self.assertEqual(status, 0)
        self.assertIn("without verification: 2", output)

    def test_damaged_files(self) -> None:
        cases = {
            "kiln.csv:1: missing the column": PEERS,
            "kiln.csv:4: time_us is 'soon'": KILN.replace("80", "soon"),
            "kiln.csv:5: expected one cell": KILN + "op,usual,1",
        }
        for message, kiln in cases.items():
            with self.subTest(message):
                status, _, errors = run(kiln, PEERS)
                self.assertEqual(status, 2)
                self.assertIn(message, errors)

    def test_a_written_row_can_be_read_at_once(self) -> None:
        with tempfile.TemporaryDirectory() as directory:
            path = Path(directory, "peers.csv")
            with path.open("w", encoding="utf-8", newline="") as file:
                line = Line(Path("first.txt"), 1, "op --shape 1,2")
                PeersWriter(file).write(line, {"eager": 2.5}, "H100")
                rows = read_peers(path)
        self.assertEqual(rows, [PeersRow("first", "op --shape 1,2", {"eager": 2.5}, "H100")])

    def test_shorten(self) -> None:
        problem = "pool-fwd --dtype f16 --layout nwc --shape 2,3,8 --mode max --window 2 --ceil"
        self.assertEqual(shorten(problem), "f16 nwc 2,3,8 max window 2 ceil")
