"""Finds the kernels in a HIP object file, which holds a code object for each chip."""

import io
import re
import struct
import subprocess
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import msgpack
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import NoteSection

from codegen.targets import TARGETS
from tests.disassembly.flow import read_blocks
from tests.disassembly.kernel import Kernel, Launch
from tests.disassembly.units import Unit

BUNDLE_MAGIC = b"__CLANG_OFFLOAD_BUNDLE__"
FUNCTION = re.compile(r"^[0-9a-f]+ <(?!L\d+>)(.+)>:$", re.MULTILINE)


def _unbundle(bundle: bytes) -> Iterator[tuple[str, bytes]]:
    """The format is in clang's "Offload Bundler" page."""
    if not bundle.startswith(BUNDLE_MAGIC):
        raise ValueError("its device code is not a plain offload bundle")
    (count,) = struct.unpack_from("<Q", bundle, len(BUNDLE_MAGIC))
    at = len(BUNDLE_MAGIC) + 8
    for _ in range(count):
        start, size, length = struct.unpack_from("<3Q", bundle, at)
        triple = bundle[at + 24 : at + 24 + length].decode()
        at += 24 + length
        if "amdgcn" in triple:
            yield triple.rpartition("-")[2], bundle[start : start + size]


def read_code_objects(path: Path) -> dict[str, bytes]:
    """Those in a HIP object file, by chip."""
    with path.open("rb") as file:
        section = ELFFile(file).get_section_by_name(".hip_fatbin")
        if section is None:
            raise ValueError(f"{path} has no device code")
        return dict(_unbundle(section.data()))


def _disassemble(code: bytes, llvm: Path) -> str:
    command = [str(llvm / "llvm-objdump"), "-d", "--symbolize-operands", "-"]
    return subprocess.check_output(command, input=code).decode()


def _read_metadata(code: bytes) -> Any:
    """The format is in LLVM's "User Guide for AMDGPU Backend"."""
    notes = ELFFile(io.BytesIO(code)).get_section_by_name(".note")
    assert isinstance(notes, NoteSection)
    return msgpack.unpackb(next(notes.iter_notes())["n_descdata"])


def _plain_name(mangled: str) -> str:
    length = re.match(r"_ZL?(\d+)", mangled)
    return mangled[length.end() :][: int(length[1])] if length else mangled


def read_kernels(
    code: bytes, unit: Unit, target: str, launches: Mapping[str, set[Launch]]
) -> Iterator[Kernel]:
    """Those in a code object. `launches` is by symbol."""
    _, *parts = FUNCTION.split(_disassemble(code, unit.llvm))
    texts = dict(zip(parts[::2], parts[1::2], strict=True))
    for described in _read_metadata(code)["amdhsa.kernels"]:
        symbol = described[".name"]
        yield Kernel(
            instance=unit.name,
            template=unit.template,
            name=_plain_name(symbol),
            target=TARGETS[target],
            blocks=read_blocks(texts[symbol].splitlines()),
            launches=launches.get(symbol, set()),
            registers=described[".vgpr_count"],
            scratch_bytes=described[".private_segment_fixed_size"],
        )
