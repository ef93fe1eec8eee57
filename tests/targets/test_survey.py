"""`make survey` on three small problems, with a stand-in for CTest, which is running this."""

import os
import tarfile

from tests.support.project import ROOT, FolderTest, run

PROBLEMS = "".join(f"pool-fwd --shape 1,4,{rows},6 --window 2,2\n" for rows in (4, 6, 8))


class Survey(FolderTest):
    def setUp(self):
        super().setUp()
        (self.folder / "bin").mkdir()
        (self.folder / "bin/kiln-bench").symlink_to(os.environ["KILN_BENCH"])
        self.suite = self.write("suite.txt", PROBLEMS)

    def survey(self, tests_status):
        self.write("ctest", f"#!/bin/sh\necho a test ran; exit {tests_status}\n").chmod(0o755)
        settings = [f"PATH={self.folder}:{os.environ['PATH']}", "KILN_TORCH_PYTHON=false"]
        return run("env", *settings, "sh", ROOT / "bench/survey.sh", self.folder, self.suite)

    def archived(self, name):
        with tarfile.open(self.folder / "survey.tar.gz") as archive:
            return archive.extractfile(f"survey/{name}").read().decode()

    def test_a_failure_is_reported_and_taken_up_again(self):
        self.refuse(self.survey(1), 1, "These stages failed: tests\n")
        self.assertIn("a test ran", self.archived("tests.log"))
        self.assertIn(",pass,", self.archived("sweep.csv"))
        self.assertIn("held out", self.archived("fit.log"))
        self.assertIn("pool_fwd_", self.archived("tunings.txt"))
        self.assertIn("pool_fwd_", self.archived("report.html"))

        again = self.succeed(self.survey(0))
        self.assertIn("tests: see", again)
        self.assertNotIn("sweep: see", again)

        self.write("suite.txt", PROBLEMS.replace("1,4", "1,5"))
        self.assertIn("sweep: see", self.succeed(self.survey(0)))

    def test_no_build(self):
        self.refuse(run("sh", "bench/survey.sh", self.folder / "none"), 2, "make build")
