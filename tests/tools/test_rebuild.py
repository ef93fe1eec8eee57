"""A new tuning compiles only itself and a table, and a program links only what it calls."""

import re
from pathlib import Path

from tests.support.project import ROOT, FolderTest, run

CATALOG = """\
version: 1
batchnorm_bwd:
  - {kernel: per_block, types: f32, walk: rows, block_size: [64]}
"""


class Rebuild(FolderTest):
    def compiled(self):
        return sorted(
            Path(path).name for path in re.findall(r"Building C object (\S+)", self.build())
        )

    def listed(self):
        return self.succeed(run(self.folder / "build/bin/kiln-bench", "list")).split()

    def test_adding_a_block_size(self):
        sources_before = sorted((ROOT / "generated").iterdir())
        self.configure(f"-DKILN_CATALOG={self.write('catalog.yaml', CATALOG)}")
        self.build()
        self.assertEqual(self.listed(), ["batchnorm_bwd_per_block_f32_rows_b64"])
        self.assertEqual(self.compiled(), [])

        self.write("catalog.yaml", CATALOG.replace("[64]", "[64, 192]"))
        new = "batchnorm_bwd_per_block_f32_rows_b192"
        self.assertEqual(self.compiled(), [f"{new}.hip.o", "batchnorm_bwd_table.c.o"])
        self.assertIn(new, self.listed())
        line = ["batchnorm-bwd", "--shape", "300,8", "--no-time", "--instance", new]
        self.assertIn("pass", self.succeed(run(self.folder / "build/bin/kiln-bench", *line)))
        self.assertEqual(sorted((ROOT / "generated").iterdir()), sources_before)

        self.check_symbols()

    def check_symbols(self):
        """The example needs only the public headers and the library, and no other operation."""
        library = self.folder / "build/lib/libkiln.a"
        program = self.folder / "example"
        flags = ["-std=c11", "-Iruntime/include", "-o", program]
        self.succeed(run("cc", *flags, "examples/batchnorm_bwd.c", library, "-lm", "-pthread"))
        tables = re.findall(r"kiln_(\w+)_table\b", self.succeed(run("nm", program)))
        self.assertEqual(tables, ["batchnorm_bwd"])
        defined = re.findall(r" [A-Z] (\S+)", self.succeed(run("nm", "--defined-only", library)))
        self.assertEqual([name for name in defined if not name.startswith("kiln_")], [])

    def test_headers_are_cplusplus(self):
        headers = [*ROOT.glob("runtime/include/**/*.h"), *ROOT.glob("reference/include/**/*.h")]
        flags = ["-fsyntax-only", "-Wall", "-Werror", "-Iruntime/include", "-Ireference/include"]
        source = self.write("all.cpp", "".join(f'#include "{header}"\n' for header in headers))
        self.succeed(run("c++", *flags, source))
