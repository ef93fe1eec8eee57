/* Host logic of stream, and of inference's general template, which is stream with any strides. */
#include "batchnorm/cost.h"
#include "core/arithmetic.h"
#include "platform/platform.h"

/* A block spreads the cost of its terms over up to this many batches of loads. */
enum { MOST_BATCHES = 4 };

static bool schedule_stream(const kiln_request *request, kiln_schedule *schedule) {
    const kiln_kernel *kernel = &schedule->instance->kernels[0];
    const kiln_batchnorm_tuning *tuning = schedule->instance->tuning;
    kiln_batchnorm_cut cut;
    if (!kiln_batchnorm_cut_slabs(request, schedule, kernel->threads, KILN_BN_EVEN_WIDTH, &cut)) {
        return false;
    }
    kiln_batchnorm_state *state = KILN_STATE(kiln_batchnorm_state, schedule);
    const int64_t slabs = cut.geometry.slabs;
    const int64_t resident = kiln_resident_blocks(request->device, kernel);
    const int64_t batches = kiln_clamp(
        kiln_ceil_div(slabs * cut.tiles, resident * tuning->steps_in_flight), 1, MOST_BATCHES);
    const int64_t wanted =
        kiln_min(kiln_ceil_div(cut.tiles, batches * tuning->steps_in_flight), KILN_MAX_GRID_X);
    /* A few blocks more than the device holds would take a round of their own. */
    const int64_t fitting = resident / slabs;
    const int64_t team_size = 16 * wanted <= 17 * fitting ? kiln_min(wanted, fitting) : wanted;
    if (!kiln_batchnorm_set_team(request, schedule, &cut,
                                 request->split != 0 ? request->split : team_size)) {
        return false;
    }
    const int64_t shares = slabs * schedule->split;
    const int64_t blocks = kiln_min(shares, resident);
    /* Blocks come and go out of step, so the estimate has them as one round of long ones. */
    const int64_t steps = kiln_ceil_div(shares * state->args.geometry.steps, blocks);
    const kiln_batchnorm_pace pace = {
        .blocks = blocks, .team_size = 1, .rounds = 1, .steps = steps, .held_steps = steps};
    state->blocks = kiln_min(shares, KILN_MAX_GRID_X);
    state->args.lead_steps = batches == 1 ? tuning->steps_in_flight : 0;
    schedule->microseconds = kiln_batchnorm_microseconds(request, schedule, &cut, pace);
    return true;
}

const kiln_algorithm kiln_batchnorm_infer_stream = {
    .schedule = schedule_stream,
    .launch = kiln_batchnorm_launch,
};

const kiln_algorithm kiln_batchnorm_infer_general = {
    .schedule = schedule_stream,
    .launch = kiln_batchnorm_launch,
    .takes_negative_strides = true,
};
