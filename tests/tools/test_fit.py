"""kiln-bench fit."""

import csv
import io
import re

from tests.support.project import FolderTest, bench

SUITE = "".join(
    f"pool-fwd --shape 1,{channels},{side},{side} --window {window},{window}\n"
    for channels, side, window in (
        (1, 4, 2),
        (2, 9, 3),
        (8, 12, 2),
        (3, 14, 7),
        (16, 8, 5),
        (5, 6, 6),
    )
)


class Fit(FolderTest):
    def setUp(self):
        super().setUp()
        path = self.folder / "sweep.csv"
        self.succeed(bench("suite", "-", "--no-time", "--no-verify", "--csv", path, stdin=SUITE))
        with path.open(newline="") as file:
            self.rows = [row for row in csv.DictReader(file) if row["estimate_us"]]

    def fit(self, time_of, *flags, **changes):
        text = io.StringIO()
        writer = csv.DictWriter(text, self.rows[0])
        writer.writeheader()
        for row in self.rows:
            writer.writerow(row | {"time_us": time_of(float(row["estimate_us"]))} | changes)
        return bench("fit", self.write("times.csv", text.getvalue()), *flags)

    def figures(self, done):
        text = self.succeed(done)
        values = re.findall(r"^runtime/\S+: (\w+) (\S+) -> (\S+)$", text, re.MULTILINE)
        errors = re.findall(r"^(before|after|held out) .* (\S+)%$", text, re.MULTILINE)
        factors = {name: float(new) / float(old) for name, old, new in values}
        return factors, {name: float(error) for name, error in errors}

    def test_a_model_that_is_right_stays(self):
        factors, errors = self.figures(self.fit(lambda estimate: estimate))
        self.assertEqual(set(factors.values()), {1})
        self.assertEqual(errors, {"before": 0, "after": 0})

    def test_a_slower_chip_is_learnt(self):
        factors, errors = self.figures(
            self.fit(lambda estimate: 1.3 * estimate, "--cross-validate")
        )
        self.assertEqual(errors["before"], 30)
        self.assertLess(errors["after"], 10)
        self.assertLess(errors["held out"], 15)
        self.assertGreater(max(factors.values()), 1.3)

    def test_only(self):
        factors, _ = self.figures(self.fit(float, "--only", "*pool/*:ISSUE_RATE"))
        self.assertEqual(list(factors), ["ISSUE_RATE"])
        self.refuse(self.fit(float, "--only", "typo"), 2, "no coefficient", "typo")

    def test_plans_are_for_the_chip_in_the_file(self):
        chip = self.rows[0]["chip"].split(":")
        chip[4] = "100"  # megahertz
        self.assertGreater(self.figures(self.fit(float, chip=":".join(chip)))[1]["before"], 10)
        self.refuse(self.fit(float, chip=""), 2, "--chip")
        self.refuse(self.fit(float, "--chip", "sm_90:132"), 2, "9 positive numbers")
        self.refuse(self.fit(float, chip=":".join(["other", *chip[1:]])), 2, "nothing to fit")
