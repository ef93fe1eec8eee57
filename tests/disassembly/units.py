"""A build's translation units of kernels, and how to compile one for another chip."""

import json
import re
import shlex
import subprocess
import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path


@dataclass(frozen=True)
class Unit:
    source: Path
    folder: Path  # where the command runs
    command: tuple[str, ...]

    @property
    def name(self) -> str:
        return self.source.stem

    @property
    def output(self) -> Path:
        return self.folder / self.command[self.command.index("-o") + 1]

    @property
    def llvm(self) -> Path:
        """The folder with LLVM's programs."""
        return Path(self.command[0]).resolve().parent

    @cached_property
    def template(self) -> str:
        """As FOLDER/NAME; for kernels that have none, their file's."""
        origin = re.search(r"Generated from templates/(\S+)\.hip\.j2", self.source.read_text())
        return origin[1] if origin else f"{self.source.parent.name}/{self.name}"

    @property
    def uses_matrices(self) -> bool:
        return "platform/matrix" in self.source.read_text()

    def compile(self, target: str, *flags: str) -> bytes:
        """The code object alone. Scratch memory is for the checks to report, not the compiler."""
        command = [word for word in self.command if not word.startswith("--offload-arch")]
        command += [f"--offload-arch={target}", "--cuda-device-only", "--no-gpu-bundle-output"]
        with tempfile.TemporaryDirectory() as folder:
            code = Path(folder, "code")
            command[command.index("-o") + 1] = str(code)
            subprocess.run(
                [*command, *flags, "-Wno-frame-larger-than"], cwd=self.folder, check=True
            )
            return code.read_bytes()


def find_units(build: Path) -> list[Unit]:
    """The library's."""
    units = [
        Unit(Path(entry["file"]), Path(entry["directory"]), tuple(shlex.split(entry["command"])))
        for entry in json.loads((build / "compile_commands.json").read_text())
        if entry["file"].endswith(".hip")
    ]
    return [unit for unit in units if "kiln.dir" in unit.output.parts]
