"""The `measure` command loses no file."""

import io
from contextlib import redirect_stderr, suppress

from bench.peers.__main__ import main
from bench.peers.output import Output
from tests.support.project import FolderTest

OLD = "suite,problem,cudnn_us,eager_us,compile_us,device\nold\n"


class Outputs(FolderTest):
    def test_other_files_are_refused(self):
        suite = self.write("suite.txt", "pool-fwd --shape 1,1,4 --window 2\n")
        other = self.write("kiln.csv", "problem,instance,chosen,status\n")
        for output, words in ((suite, "is an input"), (other, "is not a CSV file of the peers")):
            old = output.read_text()
            with redirect_stderr(io.StringIO()) as errors:
                self.assertEqual(main(["measure", str(suite), "--csv", str(output)]), 2)
            self.assertIn(words, errors.getvalue())
            self.assertEqual(output.read_text(), old)

    def test_only_a_whole_run_replaces_the_file(self):
        path = self.write("peers.csv", OLD)
        path.chmod(0o640)
        link = self.folder / "link.csv"
        link.symlink_to(path)
        with Output(link) as output:
            output.file.write("nothing ran")
        with redirect_stderr(io.StringIO()), suppress(KeyboardInterrupt), Output(link) as output:
            output.file.write("interrupted")
            output.has_results = True
            raise KeyboardInterrupt
        self.assertEqual(path.read_text(), OLD)
        with Output(link) as output:
            output.file.write("whole")
            output.has_results = True
        contents = {file.name: file.read_text() for file in self.folder.iterdir()}
        self.assertEqual(
            contents,
            {"peers.csv": "whole", "link.csv": "whole", "peers.csv.partial": "interrupted"},
        )
        self.assertEqual((link.is_symlink(), path.stat().st_mode & 0o777), (True, 0o640))
