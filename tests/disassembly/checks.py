"""Rules, which every kernel keeps, and goals, which the report counts."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from tests.disassembly import waits
from tests.disassembly.kernel import Kernel, MatrixLoop


def broken_rules(kernel: Kernel) -> Iterator[str]:
    early = waits.early_barriers(kernel.blocks, waits.LDS, waits.touches_lds)
    if not kernel.is_cdna:  # the waves of a block may lie behind two caches
        early += waits.early_barriers(kernel.blocks, waits.STORES, waits.stores_globally)
    for access, barrier in early:
        yield f"no wait from {access.name} at {access.address} to the barrier at {barrier.address}"
    flat = kernel.count("flat_")
    if flat and kernel.template != "probes.hip":  # volatile ones, in kernels that only wait
        yield f"{flat} flat accesses; use kiln_load and kiln_store, or their shared forms"
    if kernel.scratch_bytes > 0 and not kernel.template.endswith("/general"):
        yield f"{kernel.scratch_bytes} bytes of scratch memory"
    # A GEMM that reads x two bytes at a time, for any alignment, cannot meet these.
    if kernel.template.endswith("/gemm_matrix") and "_x2" not in kernel.instance:
        for goal in MATRIX_GOALS:
            value = goal.measure(kernel)
            if value is not None and not goal.is_met_by(value):
                yield f"{value:.3g} {goal.title}, where {goal.bound:g} is the most"


@dataclass(frozen=True)
class Goal:
    title: str
    measure: Callable[[Kernel], float | None]  # None where it does not apply
    bound: float
    is_upper_bound: bool = True

    def is_met_by(self, value: float) -> bool:
        return value <= self.bound if self.is_upper_bound else value >= self.bound


def _in_matrix_loop(
    measure: Callable[[MatrixLoop], float], *, only_newer_cdna: bool = True
) -> Callable[[Kernel], float | None]:
    def apply(kernel: Kernel) -> float | None:
        loop = kernel.matrix_loop
        return (
            measure(loop)
            if loop and (kernel.target.name in ("gfx942", "gfx950") or not only_newer_cdna)
            else None
        )

    return apply


def _most_loads(kernel: Kernel) -> float | None:
    counts = kernel.loads_in_flight([kernel.instructions, *kernel.loops])
    return max(counts) if counts and not kernel.matrix_loop else None


def _fewest_loads(kernel: Kernel) -> float | None:
    """That loop may only finish a tail, which the listing does not tell."""
    counts = kernel.loads_in_flight(kernel.loops)
    return min(counts) if counts and not kernel.matrix_loop else None


def _dpp_moves(kernel: Kernel) -> float | None:
    """In a kernel whose lanes exchange anything."""
    moves = sum(instruction.name.endswith("_dpp") for instruction in kernel.instructions)
    moves += kernel.count("v_permlane")
    return moves if moves or kernel.count(*waits.LANE_EXCHANGE) else None


MATRIX_GOALS = (
    Goal(
        "two-byte LDS reads in the matrix loop",
        _in_matrix_loop(lambda loop: loop.two_byte_reads, only_newer_cdna=False),
        0,
    ),
    Goal("LDS instructions a 16x16x16", _in_matrix_loop(lambda loop: loop.lds / loop.work), 0.5),
    Goal("VALU instructions a 16x16x16", _in_matrix_loop(lambda loop: loop.valu / loop.work), 2),
    Goal("full waits a step", _in_matrix_loop(lambda loop: loop.full_waits / loop.steps), 4),
)
GOALS = (
    *MATRIX_GOALS,
    Goal("waves on each SIMD", Kernel.waves_per_simd, 2, is_upper_bound=False),
    Goal(
        "blocks asked for that LDS cannot hold",
        lambda kernel: max(kernel.launch.blocks_per_unit - kernel.blocks_in_lds(), 0),
        0,
    ),
    Goal("16-byte loads in flight where there are most", _most_loads, 4, is_upper_bound=False),
    Goal("16-byte loads in flight in the loop with fewest", _fewest_loads, 4, is_upper_bound=False),
    Goal("exchanges between lanes by DPP", _dpp_moves, 1, is_upper_bound=False),
)
