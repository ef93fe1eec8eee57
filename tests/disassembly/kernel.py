"""One kernel on one chip, and what can be counted in it."""

import re
from dataclasses import dataclass
from functools import cached_property

from codegen.targets import Target
from tests.disassembly import waits
from tests.disassembly.flow import Block, Instruction, Loop, loops

MATRIX = re.compile(r"v_(?:mfma|wmma)_f32_(\d+)x(\d+)x(\d+)_?(f16|bf16)?")
TWO_BYTE_READ = re.compile(r"ds_(read|load)_[ui]16")
SIMDS = 4  # in a compute unit of CDNA, and in a work-group processor of RDNA


@dataclass(frozen=True)
class Launch:
    """The kiln_kernel record that the library launches a kernel with."""

    threads: int
    blocks_per_unit: int
    shared_bytes: int


@dataclass(frozen=True)
class MatrixLoop:
    work: float  # in products of 16x16x16
    steps: int  # barriers, or 1
    lds: int
    two_byte_reads: int
    valu: int
    full_waits: int


def _matrix_work(instruction: Instruction) -> float:
    shape = MATRIX.match(instruction.name)
    return int(shape[1]) * int(shape[2]) * int(shape[3]) / 16**3 if shape and shape[4] else 0


def _is_full_wait(instruction: Instruction) -> bool:
    return 0 in (waits.left_by(instruction, waits.LDS), waits.left_by(instruction, waits.LOADS))


@dataclass(frozen=True)
class Kernel:
    instance: str
    template: str  # as FOLDER/NAME
    name: str
    target: Target
    blocks: list[Block]
    launches: set[Launch]  # on the suites
    registers: int
    scratch_bytes: int

    @property
    def is_cdna(self) -> bool:
        return self.target.wave_size == 64

    @cached_property
    def instructions(self) -> list[Instruction]:
        return [instruction for block in self.blocks for instruction in block.instructions]

    @cached_property
    def loops(self) -> list[Loop]:
        return loops(self.blocks)

    def count(self, *starts: str) -> int:
        return sum(instruction.name.startswith(starts) for instruction in self.instructions)

    @cached_property
    def matrix_loop(self) -> MatrixLoop | None:
        """The loop with the most work on 16-bit matrices. Its rare paths count in full."""
        bodies = [loop.own for loop in self.loops]
        loop = max(bodies, key=lambda loop: sum(map(_matrix_work, loop)), default=[])
        work = sum(map(_matrix_work, loop))
        if work == 0:
            return None
        names = [instruction.name for instruction in loop]
        return MatrixLoop(
            work=work,
            steps=max(sum(name in waits.BARRIERS for name in names), 1),
            lds=sum(name.startswith("ds_") for name in names),
            two_byte_reads=sum(TWO_BYTE_READ.match(name) is not None for name in names),
            valu=sum(name.startswith("v_") and not MATRIX.match(name) for name in names),
            full_waits=sum(map(_is_full_wait, loop)),
        )

    @property
    def has_matrix_instructions(self) -> bool:
        return self.count("v_mfma", "v_wmma") > 0

    @cached_property
    def streaming_loops(self) -> list[Loop]:
        """Those that load from global memory, in a kernel that multiplies no matrices."""
        if self.has_matrix_instructions or self.template.endswith("/gemm_fma"):
            return []
        return [loop for loop in self.loops if any(map(waits.loads_globally, loop.own))]

    def loads_in_flight(self, run: list[Instruction]) -> int:
        return waits.wide_loads_in_flight(run, self.is_cdna)

    def blocks_in_lds(self, launch: Launch) -> int:
        lds = self.target.shared_bytes * (1 if self.is_cdna else 2)  # a processor is two units
        return lds // max(launch.shared_bytes, 1)

    def waves_per_simd(self) -> float:
        """As many as the registers and the LDS allow, in the launch that leaves fewest."""
        registers, granule, most = (512, 8, 8) if self.is_cdna else (1536, 24, 16)
        by_registers = min(registers // granule // -(-max(self.registers, 1) // granule), most)

        def waves(launch: Launch) -> int:
            block_waves = -(-launch.threads // self.target.wave_size)
            blocks = min(by_registers * SIMDS // block_waves, self.blocks_in_lds(launch))
            return blocks * block_waves

        return min(map(waves, self.launches)) / SIMDS
