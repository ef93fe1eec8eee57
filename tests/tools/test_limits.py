"""Each reader refuses input past its stated size.

The huge files are sparse, and so large that a reader that went through one would never finish.
"""

import os
import struct
from unittest import mock

from tests.support.project import FolderTest, bench, codegen

LINE = "batchnorm-bwd --shape 4,2 --no-time --instance auto"
HUGE_BYTES = 2**40


class Limits(FolderTest):
    def huge(self, name, start=""):
        path = self.write(name, start)
        os.truncate(path, HUGE_BYTES)
        return path

    def test_suite(self):
        words = f"limit of {16 << 20} bytes"
        full = f"{LINE}\n#".ljust(16 << 20, "x")
        self.refuse(bench("suite", self.huge("huge.txt")), 2, words)
        self.succeed(bench("suite", "-", stdin=full))
        self.refuse(bench("suite", "-", stdin=full + "x"), 2, words)

    def test_problem_line(self):
        self.succeed(bench("suite", "-", stdin=LINE.rjust(4095)))
        self.refuse(bench("suite", "-", stdin=LINE.rjust(4096)), 2, "limit of 4095 bytes")

    def test_longest_window(self):
        sizes = f"--shape 1,1,{2**50} --window {2**31 - 1} --stride {2**31 - 1} --dilation 65537"
        self.refuse(bench("conv-bwd-weight", *sizes.split(), "--filters", 1, "--bad"), 2, "--bad")

    def test_log(self):
        self.refuse(bench("import", self.huge("huge.log")), 2, f"limit of {1 << 30} bytes")
        text = "".join(f"MIOpenDriver tensorop -o 2 -n {n}\n" for n in range(100001))
        self.refuse(bench("import", "-", stdin=text), 2, "more than 100000 distinct")

    def test_npy_header(self):
        self.huge("x.npy", b"\x93NUMPY\x02\x00" + struct.pack("<I", 4097))
        self.refuse(bench(*LINE.split(), "--inputs", self.folder), 2, "limit of 4096")

    def test_npy_data(self):
        header = b"{'descr': '<f4', 'fortran_order': False, 'shape': (137438953472, 2), }\n"
        self.huge("x.npy", b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header)
        self.refuse(bench(*LINE.split(), "--inputs", self.folder), 2, "the operand's is (4, 2)")

    def test_tuning_file(self):
        words = f"huge.txt:1: the file is past the limit of {64 << 20} bytes"
        path = self.huge("huge.txt", "kiln-tunings 1\n")
        with mock.patch.dict(os.environ, KILN_TUNINGS=str(path)):
            self.refuse(bench(*LINE.split()), 2, words)
        flags = ["--targets", "gfx942", "--output", self.folder / "out", "--tunings", path]
        self.refuse(codegen(*flags), 1, words)
