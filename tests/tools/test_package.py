"""The example runs outside the checkout: from a moved archive, and through FetchContent."""

import os
import re
import shutil
import sys
import unittest
from pathlib import Path

from tests.support.project import ROOT, FolderTest, run

CMAKE = Path(os.environ["KILN_CMAKE"])
EXPECTED = "channel 0: dscale 2.5, dbias 3, dx 0.25 -0.25 0.75 -0.75\n"
PROJECT = """\
cmake_minimum_required(VERSION 3.25)
project(consumer C)
{find}
add_executable(example batchnorm_bwd.c)
target_link_libraries(example PRIVATE kiln::kiln)
"""
FETCH = """\
set(KILN_CATALOG own.yaml)
include(FetchContent)
FetchContent_Declare(kiln GIT_REPOSITORY "file://{repository}" GIT_TAG main)
FetchContent_MakeAvailable(kiln)
"""
CATALOG = """\
version: 1
batchnorm_bwd:
  - {kernel: general, types: f32, stats: recompute, block_size: 192}
"""


class Package(FolderTest):
    def consume(self, find, *options):
        shutil.copy(ROOT / "examples/batchnorm_bwd.c", self.folder)
        self.write("CMakeLists.txt", PROJECT.format(find=find))
        build = self.folder / "build"
        self.succeed(run(CMAKE, "-G", "Ninja", "-S", self.folder, "-B", build, *options))
        self.succeed(run(CMAKE, "--build", build, "--target", "example"))
        self.assertIn(EXPECTED, self.succeed(run(build / "example")))
        return (build / "example").read_bytes()

    def test_archive(self):
        settings = Path(os.environ["KILN_BUILD_DIR"], "CPackConfig.cmake")
        self.succeed(run(CMAKE.with_name("cpack"), "--config", settings, "-B", self.folder))
        (archive,) = self.folder.glob("*.tar.gz")
        prefix = self.folder / "moved"
        prefix.mkdir()
        self.succeed(run("tar", "xf", archive, "-C", prefix, "--strip-components=1"))
        self.assertIn("batchnorm_bwd_", self.succeed(run(prefix / "bin/kiln-bench", "list")))
        self.consume("find_package(kiln 0.1 REQUIRED)", f"-DCMAKE_PREFIX_PATH={prefix}")

        (library,) = prefix.rglob("libkiln.so")
        exported = re.findall(
            r" [A-Z] (\S+)", self.succeed(run("nm", "-D", "--defined-only", library))
        )
        headers = "".join(path.read_text() for path in prefix.glob("include/kiln/*.h"))
        declared = re.findall(r"^KILN_API [^(;]*?(kiln_\w+)\(", headers, re.MULTILINE)
        self.assertEqual(sorted(exported), sorted(declared))
        self.assertTrue(library.with_name("libkiln_reference.a").exists())

        if shutil.which("pkg-config"):
            self.link_with_pkg_config(prefix)
            library.unlink()  # The linker now finds only libkiln.a.
            self.link_with_pkg_config(prefix, "--static")

    def link_with_pkg_config(self, prefix, *options):
        (package,) = prefix.rglob("kiln.pc")
        flags = self.succeed(run("pkg-config", "--cflags", "--libs", *options, package))
        program = self.folder / "plain"
        self.succeed(run("cc", self.folder / "batchnorm_bwd.c", *flags.split(), "-o", program))
        self.assertIn(EXPECTED, self.succeed(run(program)))

    @unittest.skipUnless(shutil.which("git"), "FetchContent needs git")
    def test_fetch_content_with_own_catalog(self):
        repository = self.folder / "repository"
        ignored = shutil.ignore_patterns(".*", "build", "generated")
        shutil.copytree(ROOT, repository, ignore=ignored)
        git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@localhost"]
        for command in (["init", "-b", "main"], ["add", "."], ["commit", "-m", "Copy the tree"]):
            self.succeed(run(*git, *command))
        self.write("own.yaml", CATALOG)
        python = f"-DPython3_EXECUTABLE={sys.executable}"
        program = self.consume(FETCH.format(repository=repository), python)
        self.assertIn(b"batchnorm_bwd_general_f32_recompute_b192", program)
