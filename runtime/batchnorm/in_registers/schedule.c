/* Host logic of in_registers. Its split is the number of threads in a team. */
#include "batchnorm/in_registers/args.h"
#include "batchnorm/in_registers/layout.h"
#include "batchnorm/problem.h"
#include "core/arithmetic.h"
#include "platform/platform.h"

#include <string.h>

typedef struct held_state {
    kiln_batchnorm_held_args args;
    kiln_kernel kernel;
    int64_t blocks, prefetch_bytes;
} held_state;

static bool admits(const kiln_request *request) {
    const kiln_batchnorm_problem *problem = (const kiln_batchnorm_problem *)request->problem;
    const kiln_operand *operands = problem->common.operands;
    if (problem->part != KILN_BN_WHOLE || operands[KILN_BN_SUMS].name != NULL) {
        return kiln_refuse(request, "it cannot stop at the sums");
    }
    if (problem->has_residual) {
        return kiln_refuse(request, "it has no room for a residual");
    }
    if (!problem->is_regular || problem->channels == 0 || problem->kept.count > 1) {
        return kiln_refuse(request, "the data operands are not all [outer][channel][inner]");
    }
    for (int operand = KILN_BN_DY; operand <= KILN_BN_RESULT; operand++) {
        if (problem->outer_strides[operand] != problem->outer_strides[KILN_BN_X] ||
            problem->channel_strides[operand] != problem->channel_strides[KILN_BN_X]) {
            return kiln_refuse(request, "the data operands differ in strides");
        }
    }
    for (int operand = KILN_BN_SCALE; operand <= KILN_BN_BIAS; operand++) {
        if (operands[operand].name != NULL && problem->channels > 1 &&
            problem->kept.strides[operand][0] != 1) {
            return kiln_refuse(request, "%s is not packed", operands[operand].name);
        }
    }
    /* An input may repeat its elements, but the result cannot, and has the same strides. */
    return operands[KILN_BN_X].span.end <= INT32_MAX / 2 ||
           kiln_refuse(request, "x spans over 1 GiB");
}

/* A momentum of 0 leaves the running statistics alone, and one of 1 replaces even a NaN. */
static void list_parameters(const kiln_batchnorm_problem *problem, kiln_batchnorm_held_args *args) {
    const uint32_t scale = 1U << KILN_BN_SCALE;
    const uint32_t bias = 1U << KILN_BN_BIAS;
    const uint32_t saved = 1U << KILN_BN_MEAN | 1U << KILN_BN_INV_STD;
    const uint32_t running = 1U << KILN_BN_RUNNING_MEAN | 1U << KILN_BN_RUNNING_VAR;
    uint32_t present = 0;
    for (int operand = KILN_BN_SCALE; operand <= KILN_BN_BIAS; operand++) {
        const kiln_operand *parameter = &problem->common.operands[operand];
        if (parameter->name != NULL) {
            present |= 1U << operand;
            args->narrow |= parameter->tensor.dtype != KILN_F32 ? 1U << operand : 0;
        }
    }
    if (problem->stats == KILN_STATS_SAVED) {
        args->read = scale | saved | (problem->common.functions[0] != NULL ? bias : 0);
        args->written = 1U << KILN_BN_DSCALE | 1U << KILN_BN_DBIAS;
        return;
    }
    args->written = present & (saved | (problem->momentum > 0 ? running : 0));
    args->read = scale | bias | (problem->momentum < 1 ? args->written & running : 0);
}

static bool takes_vectors(const kiln_request *request, kiln_schedule *schedule) {
    const kiln_batchnorm_problem *problem = (const kiln_batchnorm_problem *)request->problem;
    const kiln_batchnorm_tuning *tuning = schedule->instance->tuning;
    const bool is_rows = tuning->walk == KILN_BN_WALK_ROWS;
    const int64_t channel_stride = problem->channel_strides[KILN_BN_X];
    if (is_rows && (problem->inner != 1 || channel_stride != 1)) {
        return kiln_refuse(request, "neighbouring channels are not next to each other in memory");
    }
    const int64_t lengths = is_rows ? problem->channels : problem->inner | channel_stride;
    if ((lengths | problem->outer_strides[KILN_BN_X]) % tuning->vector != 0) {
        return kiln_refuse(request, "its %s are not aligned vectors of %d",
                           is_rows ? "rows" : "runs", tuning->vector);
    }
    for (int operand = 0; operand < KILN_BN_WALKED_OPERANDS; operand++) {
        const kiln_dtype dtype = problem->common.operands[operand].tensor.dtype;
        schedule->alignments[operand] = tuning->vector * (int32_t)kiln_dtype_size(dtype);
    }
    return true;
}

static kiln_batchnorm_held_args make_args(const kiln_batchnorm_problem *problem,
                                          const kiln_batchnorm_tuning *tuning,
                                          const kiln_batchnorm_layout *layout, int32_t wave) {
    const bool is_rows = tuning->walk == KILN_BN_WALK_ROWS;
    const int64_t bytes = (int64_t)kiln_dtype_size(problem->common.types[0]);
    const int64_t column = is_rows ? tuning->vector : problem->channel_strides[KILN_BN_X];
    const int64_t run = problem->outer_strides[KILN_BN_X] - (is_rows ? 0 : problem->inner);
    const int32_t groups = layout->block_threads / layout->group_threads;
    kiln_batchnorm_held_args args = {
        .column_bits = layout->column_bits,
        .group_bits = 31 - __builtin_clz(2U * (unsigned)layout->group_threads - 1),
        .steps = layout->steps,
        .share = 1 / (float)problem->values,
        .epsilon = (float)problem->epsilon,
        .momentum = (float)problem->momentum,
        .retained = (float)(1 - problem->momentum),
        .unbias = (float)problem->values / (float)kiln_max(problem->values - 1, 1),
        .waves = (int32_t)kiln_ceil_div(layout->group_threads, wave),
        .members = layout->members,
        .columns = (uint32_t)layout->columns,
        .block_columns = (uint32_t)groups << layout->column_bits,
        .vectors = (uint32_t)layout->vectors,
        .team_threads = (uint32_t)kiln_batchnorm_team_threads(layout),
        .block_places = (uint32_t)layout->group_threads >> layout->column_bits,
        .column_bytes = (uint32_t)(column * bytes),
        .run_bytes = (uint32_t)(run * bytes),
        .run_vectors = kiln_make_divisor(is_rows ? 1 : problem->inner / tuning->vector),
    };
    list_parameters(problem, &args);
    return args;
}

static bool schedule_in_registers(const kiln_request *request, kiln_schedule *schedule) {
    const kiln_batchnorm_problem *problem = (const kiln_batchnorm_problem *)request->problem;
    const kiln_batchnorm_tuning *tuning = schedule->instance->tuning;
    kiln_batchnorm_layout layout;
    if (tuning->stats != problem->stats) {
        return kiln_refuse(request, "it is for saved statistics");
    }
    if (!takes_vectors(request, schedule) ||
        !kiln_batchnorm_lay_out(request, schedule->instance, &layout)) {
        return false;
    }
    held_state *state = KILN_STATE(held_state, schedule);
    state->args = make_args(problem, tuning, &layout, request->device->wave_size);
    state->args.activation = schedule->choices[0];
    state->blocks = layout.blocks;
    state->kernel = schedule->instance->kernels[0];
    state->kernel.threads = layout.block_threads;
    const int32_t parts = (state->args.waves + layout.members) << layout.column_bits;
    state->kernel.shared_bytes = KILN_BN_INBOXES_BYTES + 2 * parts * tuning->max_slab_channels *
                                                             tuning->sums * (int32_t)sizeof(float);
    /* Not of a slice, which would bring its neighbours along. */
    const int64_t span = problem->common.operands[KILN_BN_X].span.end;
    const int64_t bytes = (int64_t)kiln_dtype_size(problem->common.types[0]);
    state->prefetch_bytes = span <= 2 * problem->channels * problem->values * bytes
                                ? kiln_min(span, KILN_MOST_PREFETCH_BYTES)
                                : 0;
    schedule->split = kiln_batchnorm_team_threads(&layout);
    schedule->microseconds = layout.microseconds;
    return true;
}

static kiln_status launch_in_registers(const kiln_schedule *schedule, const kiln_call *call) {
    const held_state *state = KILN_STATE(const held_state, schedule);
    kiln_batchnorm_held_args args = state->args;
    memcpy((void *)args.buffers, (const void *)call->buffers, sizeof args.buffers);
    for (int operand = KILN_BN_X; operand <= KILN_BN_DY; operand++) {
        args.prefetches[operand] = kiln_share_prefetch(args.buffers[operand], state->prefetch_bytes,
                                                       state->blocks * args.members);
    }
    const kiln_grid grid = {.x = state->blocks, .y = args.members};
    const kiln_grid cluster = {.x = 1, .y = args.members, .z = 1};
    return kiln_platform_launch_early(&state->kernel, grid, cluster, &args, call->stream);
}

const kiln_algorithm kiln_batchnorm_in_registers = {
    .admits = admits,
    .schedule = schedule_in_registers,
    .launch = launch_in_registers,
};
