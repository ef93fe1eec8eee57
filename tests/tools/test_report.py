"""kiln-bench report."""

import csv
import io
import re
from xml.etree import ElementTree

from tests.support.project import FolderTest, bench

POOL = "pool-fwd --shape 1,2,3"
CONV = "conv-bwd-weight --dtype f16 --shape 4,5,6"
HEADER = "problem,instance,chosen,status,time_us,floor_us,gbps,tflops,device,split_k"
KILN = f"""{HEADER}
"{POOL}",wrong,0,fail,1,10,30000,0,Chip,1
"{POOL}",quick,0,pass,12.5,10,2400,0,Chip,1
"{POOL}",steady,1,pass,20,10,1500,0,Chip,1
"{POOL}",idle,0,unsupported,,10,,,Chip,
"{CONV}",tiles,1,unchecked,100,50,100,350,Chip,4
"{CONV}",tiles,0,unchecked,200,50,50,175,Chip,8
"""
PEERS = f"""suite,problem,cudnn_us,eager_us,compile_us,device
video,"{POOL}",,90.5,40,Chip
dense,"{CONV}",800,,,Chip
"""


def saved(text, **dialect):
    file = io.StringIO()
    csv.writer(file, **dialect).writerows(csv.reader(io.StringIO(text)))
    return file.getvalue()


def words(markup):
    return " ".join(re.sub(r"<[^>]*>", " ", markup).replace("&#215;", "x").split())


class Report(FolderTest):
    def report(self, *contents, flags=()):
        paths = [self.write(f"{index}.csv", content) for index, content in enumerate(contents)]
        return bench("report", *paths, *flags)

    def page(self, *contents):
        return self.succeed(self.report(*contents))

    def chart(self, *contents, flags=()):
        chart = self.succeed(self.report(*contents, flags=["--format", "svg", *flags]))
        texts = ElementTree.fromstring(chart).iter("{http://www.w3.org/2000/svg}text")
        return " ".join(text.text for text in texts).replace("\u00d7", "x")

    def test_figures(self):
        text = words(self.page(KILN, PEERS))
        for expected in [
            "4.00x speed-up over the best peer",
            "2.00x time over the floor",
            "1.26x time over the fastest instance",
            "1 runs failed 2 passed, 2 unchecked",
            "3000 GB/s",
            "700.0 TFLOP/s, 16-bit",
            "10.0 20.0 40.0 2.00 instance",
            "quick pass 1 12.5 1.25 1.00 steady (chosen) pass 1 20.0 2.00 1.60 wrong fail",
            "tiles (chosen) unchecked 4 100.0 2.00 1.00 tiles unchecked 8 200.0 4.00 2.00",
        ]:
            self.assertIn(expected, text)

    def test_a_fast_but_wrong_instance_never_wins(self):
        losers = self.page(KILN).split("never win")[-1]
        self.assertEqual(re.findall(r"<tr><td><code>(\w+)", losers), ["steady", "idle", "wrong"])

    def test_a_failed_choice_has_no_speed_up(self):
        again = KILN.replace("steady,1,pass", "steady,1,fail")
        text = words(self.page(KILN, again, PEERS))
        self.assertIn("8.00x speed-up over the best peer geometric mean of 1 problem", text)
        self.assertIn("left out of the speed-up: 1", text)

    def test_peers_must_not_name_another_device(self):
        self.assertNotIn("speed-up over", self.page(KILN, PEERS.replace("Chip", "Other")))
        self.assertIn("4.00x speed-up over", words(self.page(KILN, PEERS.replace("Chip", ""))))

    def test_chart(self):
        self.assertIn("video 1 problem 2.00x dense 1 problem 8.00x", self.chart(KILN, PEERS))
        by_operation = self.chart(KILN, PEERS, flags=["--by", "operation"])
        self.assertIn("pool-fwd 1 problem 2.00x conv-bwd-weight 1 problem 8.00x", by_operation)
        self.succeed(self.report(KILN, PEERS, flags=["--output", self.folder / "chart.svg"]))
        self.assertTrue((self.folder / "chart.svg").read_text().startswith("<svg xmlns="))
        self.refuse(self.report(KILN, flags=["--format", "svg"]), 2, "add the peers' CSV")

    def test_tables(self):
        failed = '"pool-fwd --shape 9",steady,1,fail,,10,,,Chip,1\n'
        peers = PEERS.replace("video", "a|<b>") + 'a|<b>,"pool-fwd --shape 9",,1,1,Chip\n'
        lines = self.succeed(self.report(KILN + failed, peers, flags=["--format", "markdown"]))
        self.assertEqual(
            [line for line in lines.splitlines() if re.search(r"\d", line)],
            [
                r"| a\|\<b\> | 1 of 2 | 2.00 | 2.00 | 2.00 |",
                "| dense | 1 | 8.00 | 8.00 | 2.00 |",
                f"| {POOL} | 20.0 | 10.0 | torch.compile | 40.0 | 2.00 |",
                f"| {CONV} | 100.0 | 50.0 | cuDNN | 800.0 | 8.00 |",
                "Runs: 2 passed, 2 unchecked, 2 failed.",
            ],
        )

    def test_text_stays_text(self):
        def spoil(text):
            for name in ["Chip", "video", "steady", "pool-fwd"]:
                text = text.replace(name, f"{name}<script>'&%s\x01\u00e9")
            return text.encode().replace(b"dense", b"dense\xff\xed\xa0\x80")

        page = self.page(spoil(KILN), spoil(PEERS))
        self.assertIn("steady&#60;script&#62;&#39;&#38;%s \u00e9", page)
        self.assertNotRegex(page, r"<script|<link|src=|href='[^#]|url\(|@import")
        chart = self.chart(spoil(KILN), spoil(PEERS))
        self.assertIn("video<script>'&%s \u00e9 1 problem", chart)
        self.assertIn("dense\ufffd", chart)

    def test_spreadsheets_read_the_same(self):
        expected = self.page(KILN, PEERS)
        forms = {
            "BOM and CRLF": lambda text: "\ufeff" + saved(text),
            "CR": lambda text: saved(text, lineterminator="\r"),
            "tabs": lambda text: saved(text, delimiter="\t"),
            "all quoted": lambda text: saved(text, quoting=csv.QUOTE_ALL),
            "decimal commas": lambda text: "sep=;\n" + saved(text, delimiter=";").replace(".", ","),
            "titles and gaps": lambda text: "Results,,\n\n" + text.replace("\n", ",,\n,,,\n"),
            "capitals": lambda text: text.replace("problem", " Problem ").replace("pass", "PASS"),
        }
        for name, form in forms.items():
            with self.subTest(name):
                self.assertEqual(self.page(form(KILN), form(PEERS)), expected)
        self.assertEqual(self.page(PEERS, KILN), expected)
        self.assertEqual(self.succeed(bench("report", "-", stdin=KILN + PEERS)), expected)

    def test_damage_names_its_line(self):
        cases = {
            KILN.replace("12.5", "fast"): "0.csv:3: time_us is 'fast'",
            KILN.replace("12.5", "-1"): "0.csv:3: time_us is '-1'",
            KILN.replace("12.5", "inf"): "0.csv:3: time_us is 'inf'",
            KILN.replace("12.5", '"1,250"'): "0.csv:3: time_us is '1,250'",
            KILN.replace("12.5", "12,5"): "0.csv:3: the row has 11 cells",
            KILN.replace("steady,1", "steady,2"): "0.csv:4: chosen is '2'",
            KILN.replace("fail", "bad"): "0.csv:2: status is 'bad'",
            KILN.replace("time_us", "time"): "0.csv:1: the header has no column time_us",
            KILN.replace("gbps", "time_us"): "0.csv:1: the header has the column time_us twice",
            KILN[:-8]: "0.csv:7: the row has 8 cells",
            KILN + '"pool': "0.csv:8: a quote is never closed",
            KILN + "x" * 20000: "0.csv:8: the row is too long",
            KILN.encode("utf-16"): "0.csv:1: this is not UTF-8",
            "": "0.csv:1: there is no header",
            PEERS: "no file has results of Kiln's",
        }
        old = self.write("old.html", "old")
        for content, message in cases.items():
            with self.subTest(message):
                self.refuse(self.report(content, flags=["--output", old]), 2, message)
                self.assertEqual(old.read_text(), "old")

    def test_wrong_calls(self):
        self.refuse(bench("report"), 2, "at least one file")
        self.refuse(self.report(KILN, flags=["--output", self.folder / "0.csv"]), 2, "overwrite")
        self.refuse(self.report(KILN, flags=["--output", self.folder]), 2, "Is a directory")

    def test_an_untimed_sweep_of_the_bench(self):
        table = self.folder / "sweep.csv"
        self.succeed(bench("batchnorm-bwd", "--shape", "4,2", "--no-time", "--csv", table))
        page = self.succeed(bench("report", table))
        self.assertIn("<code>batchnorm-bwd --shape 4,2</code>", page)
        self.assertIn("(chosen)", page)
        self.assertNotRegex(page, r"\b(nan|inf)\b")
