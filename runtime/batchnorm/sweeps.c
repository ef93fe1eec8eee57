#include "batchnorm/sweeps.h"

#include "batchnorm/cost.h"
#include "core/arithmetic.h"
#include "core/costs.h"
#include "platform/platform.h"

/* The time that a block's loads are not in flight, for each slab. */
KILN_COEFFICIENT(ROUND_MICROSECONDS, 0.5);

void kiln_batchnorm_estimate_sweeps(const kiln_request *request, kiln_schedule *schedule,
                                    const kiln_batchnorm_cut *cut, const kiln_kernel *kernel,
                                    bool is_multi_pass) {
    kiln_batchnorm_state *state = KILN_STATE(kiln_batchnorm_state, schedule);
    const kiln_batchnorm_geometry *geometry = &state->args.geometry;
    const int64_t shares = geometry->slabs * geometry->team_size;
    const int64_t resident = kiln_min(shares, kiln_resident_blocks(request->device, kernel));
    const kiln_batchnorm_pace pace = {
        .blocks = resident,
        .team_size = geometry->team_size,
        .rounds = kiln_ceil_div(shares, resident),
        .steps = geometry->steps,
        .is_multi_pass = is_multi_pass,
        .round_microseconds = ROUND_MICROSECONDS(request->device),
    };
    state->blocks = kiln_min(shares, KILN_MAX_GRID_X);
    schedule->microseconds = kiln_batchnorm_microseconds(request, schedule, cut, pace);
}
