"""Rules, which every kernel keeps, and counts, which hold for those that the suites launch."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from tests.disassembly import waits
from tests.disassembly.kernel import Kernel, MatrixLoop

Measure = Callable[[Kernel], float | None]  # None where a count does not apply


def broken_rules(kernel: Kernel) -> Iterator[str]:
    early = waits.early_barriers(kernel.blocks, waits.LDS, waits.touches_lds)
    if not kernel.is_cdna:  # the waves of a block may lie behind two caches
        early += waits.early_barriers(kernel.blocks, waits.STORES, waits.stores_globally)
    for access, barrier in early:
        yield f"no wait from {access.name} at {access.address} to the barrier at {barrier.address}"
    flat = kernel.count("flat_")
    if flat and kernel.template != "measure/probes":  # volatile ones, in kernels that only wait
        yield f"{flat} flat accesses; use kiln_load and kiln_store, or their shared forms"
    if kernel.scratch_bytes > 0 and (kernel.launches or not kernel.template.endswith("/general")):
        yield f"{kernel.scratch_bytes} bytes of scratch memory"


@dataclass(frozen=True)
class Count:
    title: str
    measure: Measure
    bound: float
    is_upper_bound: bool = True

    def is_within(self, value: float) -> bool:
        return value <= self.bound if self.is_upper_bound else value >= self.bound

    def spell(self) -> str:
        return f"at {'most' if self.is_upper_bound else 'least'} {self.bound:g}"


def _two_byte_reads(kernel: Kernel) -> float | None:
    return kernel.matrix_loop.two_byte_reads if kernel.matrix_loop else None


def _on_cdna(measure: Callable[[MatrixLoop], float]) -> Measure:
    return lambda kernel: (
        measure(kernel.matrix_loop) if kernel.matrix_loop and kernel.is_cdna else None
    )


def _blocks_beyond_lds(kernel: Kernel) -> float:
    beyond = [each.blocks_per_unit - kernel.blocks_in_lds(each) for each in kernel.launches]
    return max(0, *beyond)


def _most_loads(kernel: Kernel) -> float | None:
    """Narrower loads count for nothing. A kernel may keep its loop for the last few elements."""
    loops = [loop.own for loop in kernel.streaming_loops]
    return max(map(kernel.loads_in_flight, [kernel.instructions, *loops])) if loops else None


def _fewest_loads(kernel: Kernel) -> float | None:
    """Of the innermost loops with such loads."""
    loops = [loop.own for loop in kernel.streaming_loops if not kernel.loads_in_flight(loop.nested)]
    return min(filter(None, map(kernel.loads_in_flight, loops)), default=None)


def _dpp_moves(kernel: Kernel) -> float | None:
    """In a kernel whose lanes exchange anything."""
    moves = sum(instruction.name.endswith("_dpp") for instruction in kernel.instructions)
    moves += kernel.count("v_permlane")
    return moves if moves or kernel.count(*waits.LANE_EXCHANGE) else None


COUNTS = {
    "two_byte_reads": Count("two-byte LDS reads in the matrix loop", _two_byte_reads, 0),
    "lds": Count("LDS instructions a 16x16x16", _on_cdna(lambda loop: loop.lds / loop.work), 0.5),
    "valu": Count("VALU instructions a 16x16x16", _on_cdna(lambda loop: loop.valu / loop.work), 2),
    "waits": Count("full waits a step", _on_cdna(lambda loop: loop.full_waits / loop.steps), 4),
    "waves": Count("waves on each SIMD", Kernel.waves_per_simd, 2, is_upper_bound=False),
    "blocks": Count("blocks asked for that the LDS cannot hold", _blocks_beyond_lds, 0),
    "most_loads": Count("16-byte loads in flight at best", _most_loads, 4, is_upper_bound=False),
    "fewest_loads": Count(
        "16-byte loads in flight in the loop with fewest", _fewest_loads, 4, is_upper_bound=False
    ),
    "dpp": Count("exchanges between lanes by DPP", _dpp_moves, 1, is_upper_bound=False),
}


def take_counts(kernel: Kernel) -> dict[str, float]:
    if not kernel.launches:
        return {}
    values = {key: count.measure(kernel) for key, count in COUNTS.items()}
    return {key: value for key, value in values.items() if value is not None}
