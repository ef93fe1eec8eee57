"""Finds the kernels in a HIP object file, which holds a code object for each chip."""

import re
import struct
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import yaml
from elftools.elf.elffile import ELFFile
from elftools.elf.relocation import RelocationSection
from elftools.elf.sections import Section, SymbolTableSection

from codegen.targets import TARGETS
from tests.disassembly.flow import read_blocks
from tests.disassembly.kernel import Kernel, Launch

BUNDLE_MAGIC = b"__CLANG_OFFLOAD_BUNDLE__"
FUNCTION = re.compile(r"^[0-9a-f]+ <(?!L\d+>)(.+)>:$", re.MULTILINE)


def _section(elf: ELFFile, name: str) -> Section:
    section = elf.get_section_by_name(name)
    if section is None:
        raise ValueError(f"there is no section {name}")
    return section


def _code_objects(bundle: bytes) -> Iterator[tuple[str, bytes]]:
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


def _launches(elf: ELFFile) -> dict[str, Launch]:
    """A kiln_kernel record starts with the address of a handle that has the kernel's name."""
    table = _section(elf, ".symtab")
    assert isinstance(table, SymbolTableSection)
    symbols = list(table.iter_symbols())
    handles = {
        (symbol["st_shndx"], symbol["st_value"]): symbol.name
        for symbol in symbols
        if symbol["st_info"]["type"] == "STT_OBJECT"
    }
    relocations = _section(elf, ".rela.data.rel.ro")
    assert isinstance(relocations, RelocationSection)
    data = _section(elf, ".data.rel.ro").data() + bytes(12)
    launches = {}
    for relocation in relocations.iter_relocations():
        base = symbols[relocation["r_info_sym"]]
        name = handles.get((base["st_shndx"], base["st_value"] + relocation["r_addend"]))
        if name:
            launches[name] = Launch(*struct.unpack_from("<3i", data, relocation["r_offset"] + 8))
    return launches


def _run(tool: Path, *flags: str, code: bytes) -> str:
    with tempfile.NamedTemporaryFile() as file:
        file.write(code)
        file.flush()
        return subprocess.check_output([tool, *flags, file.name], text=True)


def _plain_name(mangled: str) -> str:
    length = re.match(r"_ZL?(\d+)", mangled)
    return mangled[length.end() :][: int(length[1])] if length else mangled


def read_kernels(path: Path, template: str, llvm: Path) -> Iterator[Kernel]:
    """`llvm` is the folder with LLVM's programs."""
    with path.open("rb") as file:
        elf = ELFFile(file)
        bundle = _section(elf, ".hip_fatbin").data()
        launches = _launches(elf)
    for target, code in _code_objects(bundle):
        listing = _run(llvm / "llvm-objdump", "-d", "--symbolize-operands", code=code)
        _, *parts = FUNCTION.split(listing)
        texts = dict(zip(parts[::2], parts[1::2], strict=True))
        notes = _run(llvm / "llvm-readelf", "--notes", code=code)
        metadata = yaml.safe_load(notes[notes.index("---") : notes.rindex("...")])
        for described in metadata["amdhsa.kernels"]:
            name = described[".name"]
            if name in launches:
                yield Kernel(
                    instance=path.name.removesuffix(".hip.o"),
                    template=template,
                    name=_plain_name(name),
                    target=TARGETS[target],
                    blocks=read_blocks(texts[name].splitlines()),
                    launch=launches[name],
                    registers=described[".vgpr_count"],
                    scratch_bytes=described[".private_segment_fixed_size"],
                )
