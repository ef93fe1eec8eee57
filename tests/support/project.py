"""What the Python tests share: running the generator, kiln-bench and small builds."""

import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def run(*command, stdin=None):
    return subprocess.run(
        [str(word) for word in command],
        cwd=ROOT,
        input=stdin,
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )


def codegen(*arguments):
    return run(sys.executable, "-m", "codegen", *arguments)


def bench(*arguments, stdin=None):
    return run(os.environ["KILN_BENCH"], *arguments, stdin=stdin)


class FolderTest(unittest.TestCase):
    """Each test has a folder of its own."""

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def write(self, name, content):
        path = self.folder / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def succeed(self, done):
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return done.stdout

    def refuse(self, done, status, *words):
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        self.assertNotIn("Traceback", done.stderr)
        for word in words:
            self.assertIn(word, done.stderr)

    def configure(self, *options):
        """A host build in the test's folder: unoptimised, unless CI's cache has the runtime."""
        command = [os.environ["KILN_CMAKE"], "-G", "Ninja", "-B", self.folder / "build"]
        command += [f"-DPython3_EXECUTABLE={sys.executable}", "-DKILN_BUILD_TESTS=OFF"]
        if "CMAKE_C_COMPILER_LAUNCHER" in os.environ:
            command += ["-DKILN_STRICT=ON"]
        else:
            command += ["-DCMAKE_BUILD_TYPE=None"]
            if shutil.which("ccache"):  # these builds differ in little but their instances
                cache = Path(os.environ["KILN_BUILD_DIR"], "test-objects")
                command += [f"-DCMAKE_C_COMPILER_LAUNCHER=env;CCACHE_DIR={cache};ccache"]
        self.succeed(run(*command, *options))

    def build(self):
        return self.succeed(run(os.environ["KILN_CMAKE"], "--build", self.folder / "build"))
