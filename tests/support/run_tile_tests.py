"""Runs an operation's generated tile tests, and fails if any instance of the build passed none."""

import csv
import os
import subprocess
import sys
import tempfile
from pathlib import Path


def main(operation, init):
    bench = os.environ["KILN_BENCH"]
    suite = Path(os.environ["KILN_GENERATED_DIR"], operation, "tile_tests.txt")
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "results.csv")
        command = [bench, "suite", suite, "--no-time", "--init", init, "--csv", table]
        if init == "integers":  # without guard bands, a sanitizer sees stray reads too
            command += ["--guard", "0"]
        done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
        for report in done.stdout.split("\n\n"):
            if "\n  fail " in report or "\n* fail " in report or report.startswith("runs:"):
                print(report)
        if done.returncode != 0:
            return 1
        with table.open(newline="") as file:
            passed = {row["instance"] for row in csv.DictReader(file) if row["status"] == "pass"}
    listed = subprocess.check_output([bench, "list", operation.replace("_", "-")], text=True)
    untested = sorted(set(listed.split()) - passed)
    for name in untested:
        print(f"no test ran {name}")
    return 1 if untested else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
