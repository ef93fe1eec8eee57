#include "batchnorm/walk.h"

#include "batchnorm/problem.h"
#include "core/arithmetic.h"
#include "platform/platform.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { WIDEST_ACCESS = 16 };

static int64_t element_bytes(const kiln_batchnorm_problem *problem, int operand) {
    return (int64_t)kiln_dtype_size(problem->common.operands[operand].tensor.dtype);
}

static bool all_divide(const int64_t strides[KILN_BN_WALKED_OPERANDS], int64_t vector) {
    return (strides[KILN_BN_X] | strides[KILN_BN_DY] | strides[KILN_BN_RESULT]) % vector == 0;
}

static bool all_equal(const int64_t strides[KILN_BN_WALKED_OPERANDS], int64_t value) {
    return strides[KILN_BN_X] == value && strides[KILN_BN_DY] == value &&
           strides[KILN_BN_RESULT] == value;
}

static int64_t channels_per_slab(const kiln_batchnorm_problem *problem,
                                 const kiln_batchnorm_tuning *tuning, int width) {
    const int64_t channel_bytes = problem->inner * element_bytes(problem, KILN_BN_X);
    int64_t multiple = tuning->vector / kiln_gcd(problem->inner, tuning->vector);
    if (width >= 0) {
        return multiple << width;
    }
    if (problem->inner == 1) {
        multiple =
            kiln_max(multiple, kiln_min(tuning->slab_bytes, KILN_BN_BURST_BYTES) / channel_bytes);
    }
    const int64_t least = kiln_round_up(kiln_ceil_div(tuning->slab_bytes, channel_bytes), multiple);
    const int64_t slabs = width == KILN_BN_WHOLE_WIDTH ? 1 : kiln_max(problem->channels / least, 1);
    const int64_t even = kiln_round_up(kiln_ceil_div(problem->channels, slabs), multiple);
    return width == KILN_BN_LEAST_WIDTH ? least : kiln_min(even, problem->channels);
}

/* Every tile must start on a whole vector, so that a thread keeps to its columns. */
static bool lay_rows(const kiln_batchnorm_problem *problem, const kiln_batchnorm_tuning *tuning,
                     int64_t slab_channels, kiln_batchnorm_cut *cut) {
    kiln_batchnorm_geometry *geometry = &cut->geometry;
    const int64_t vector = tuning->vector;
    const int64_t stride = problem->outer > 1 ? problem->outer_strides[KILN_BN_X] : 0;
    const int64_t columns = slab_channels * problem->inner;
    const int64_t drift = geometry->is_banded ? stride % vector : 0;
    const int64_t pitch =
        geometry->is_banded ? kiln_round_up(columns, vector) + (drift != 0 ? vector : 0) : columns;
    const int64_t whole_rows = vector / kiln_gcd(vector, pitch | drift);
    const int64_t tile_rows = cut->threads * vector / pitch / whole_rows * whole_rows;
    if (tile_rows == 0 || slab_channels > tuning->max_slab_channels) {
        return false;
    }
    geometry->slab_channels = (int32_t)slab_channels;
    geometry->tile_rows = (int32_t)tile_rows;
    geometry->drift = (int32_t)drift;
    geometry->inner = kiln_make_divisor(problem->inner);
    geometry->columns = kiln_make_divisor(columns);
    geometry->pitch = kiln_make_divisor(pitch);
    geometry->are_channels_in_line = problem->inner == 1 && columns % vector == 0 && drift == 0;
    return true;
}

static bool cut_rows(const kiln_request *request, const kiln_batchnorm_tuning *tuning, int width,
                     kiln_batchnorm_cut *cut) {
    const kiln_batchnorm_problem *problem = (const kiln_batchnorm_problem *)request->problem;
    kiln_batchnorm_geometry *geometry = &cut->geometry;
    const int64_t vector = tuning->vector;
    const int64_t row = problem->channels * problem->inner;
    if (!all_equal(problem->channel_strides, problem->inner)) {
        return kiln_refuse(request, "neighbouring channels are not next to each other in memory");
    }
    const int64_t slab_channels = channels_per_slab(problem, tuning, width);
    if (row % vector != 0 || !all_divide(problem->outer_strides, vector)) {
        /* Vectors may straddle rows if a slab is the whole row and rows follow without a gap. */
        const bool may_be_whole = width == KILN_BN_EVEN_WIDTH || slab_channels >= problem->channels;
        geometry->is_uneven = geometry->end % vector != 0;
        if (may_be_whole && all_equal(problem->outer_strides, row) &&
            (tuning->takes_uneven || !geometry->is_uneven) &&
            lay_rows(problem, tuning, problem->channels, cut)) {
            return true;
        }
        if (!tuning->takes_uneven ||
            !all_equal(problem->outer_strides, problem->outer_strides[KILN_BN_X])) {
            return kiln_refuse(request,
                               "rows of %" PRId64 " elements are not whole vectors of %" PRId64,
                               row, vector);
        }
        geometry->is_banded = geometry->is_uneven = true;
    }
    return lay_rows(problem, tuning, slab_channels, cut) ||
           kiln_refuse(request,
                       "a slab of %" PRId64 " channels of %" PRId64 " is too wide for a block",
                       slab_channels, problem->inner);
}

static bool cut_runs(const kiln_request *request, const kiln_batchnorm_tuning *tuning,
                     kiln_batchnorm_geometry *geometry) {
    const kiln_batchnorm_problem *problem = (const kiln_batchnorm_problem *)request->problem;
    const int64_t vector = tuning->vector;
    const bool is_ragged = problem->inner % vector != 0 ||
                           !all_divide(problem->outer_strides, vector) ||
                           !all_divide(problem->channel_strides, vector);
    if (problem->inner * element_bytes(problem, KILN_BN_X) < tuning->slab_bytes) {
        return kiln_refuse(request, "a channel's runs of %" PRId64 " elements are too short",
                           problem->inner);
    }
    if (is_ragged != (tuning->walk == KILN_BN_WALK_RAGGED)) {
        return kiln_refuse(request,
                           "runs of %" PRId64 " elements are %saligned vectors of %" PRId64,
                           problem->inner, is_ragged ? "not " : "", vector);
    }
    /* Aligned vectors must cover the runs in step in all operands. */
    geometry->is_uneven = geometry->end % vector != 0;
    if (is_ragged && (!all_equal(problem->outer_strides, problem->outer_strides[KILN_BN_X]) ||
                      !all_equal(problem->channel_strides, problem->channel_strides[KILN_BN_X]) ||
                      (geometry->is_uneven && !tuning->takes_uneven))) {
        return kiln_refuse(request, "the data operands differ in strides, or end inside a vector");
    }
    const int64_t run_vectors =
        kiln_ceil_div(problem->inner + (is_ragged ? vector - 1 : 0), vector);
    if (kiln_max(problem->outer * run_vectors, is_ragged ? problem->inner : 0) > INT32_MAX / 2) {
        return kiln_refuse(request, "a channel has over 2^30 vectors");
    }
    geometry->inner = kiln_make_divisor(run_vectors);
    geometry->run_length = is_ragged ? (int32_t)problem->inner : 0;
    return true;
}

static int64_t count_tiles(const kiln_batchnorm_geometry *geometry, kiln_batchnorm_walk walk,
                           int threads) {
    switch (walk) {
    case KILN_BN_WALK_ROWS:
        return kiln_ceil_div(geometry->outer, geometry->tile_rows);
    case KILN_BN_WALK_STRIDED:
        return kiln_max(kiln_ceil_div(geometry->values, threads), 1);
    default:
        return kiln_ceil_div(geometry->outer * geometry->inner.value, threads);
    }
}

/* The planner would refuse too, but only after the search for a team. */
static bool align_vectors(const kiln_request *request, kiln_schedule *schedule) {
    const kiln_batchnorm_problem *problem = (const kiln_batchnorm_problem *)request->problem;
    const kiln_batchnorm_tuning *tuning = schedule->instance->tuning;
    for (int operand = 0; operand < KILN_BN_OPERANDS; operand++) {
        const int64_t bytes = KILN_BN_IS_DATA(operand) ? element_bytes(problem, operand) : 0;
        const int32_t needed = (int32_t)kiln_min(tuning->vector * bytes, WIDEST_ACCESS);
        if (needed > bytes && needed > kiln_operand_alignment(request, operand)) {
            return kiln_refuse(request, "it needs %s aligned to %d bytes",
                               problem->common.operands[operand].name, needed);
        }
        schedule->alignments[operand] = needed;
    }
    return true;
}

static bool cut_regular(const kiln_request *request, kiln_schedule *schedule, int width,
                        kiln_batchnorm_cut *cut) {
    kiln_batchnorm_geometry *geometry = &cut->geometry;
    const kiln_batchnorm_problem *problem = (const kiln_batchnorm_problem *)request->problem;
    const kiln_batchnorm_tuning *tuning = schedule->instance->tuning;
    if (problem->values == 0 || problem->channels == 0) {
        return kiln_refuse(request, "x is empty");
    }
    if (!problem->is_regular) {
        return kiln_refuse(request, "the data operands are not all [outer][channel][inner], or a "
                                    "residual's strides are not the result's");
    }
    if (!problem->has_spacings || problem->channels > INT32_MAX / 2) {
        return kiln_refuse(
            request,
            "the parameters have over 2^30 elements, over two axes, or a stride of over 4 GB");
    }
    if (!align_vectors(request, schedule)) {
        return false;
    }
    geometry->fast_channels =
        kiln_make_divisor(problem->kept.count > 1 ? problem->kept.lengths[0] : problem->channels);
    geometry->outer = problem->outer;
    geometry->end =
        problem->common.operands[KILN_BN_X].span.end / element_bytes(problem, KILN_BN_X);
    for (int operand = 0; operand < KILN_BN_WALKED_OPERANDS; operand++) {
        geometry->outer_strides[operand] = problem->outer_strides[operand];
        geometry->channel_strides[operand] = problem->channel_strides[operand];
    }
    return tuning->walk == KILN_BN_WALK_ROWS ? cut_rows(request, tuning, width, cut)
                                             : cut_runs(request, tuning, geometry);
}

void kiln_batchnorm_open_state(const kiln_request *request, kiln_schedule *schedule,
                               const kiln_batchnorm_geometry *geometry) {
    const kiln_batchnorm_problem *problem = (const kiln_batchnorm_problem *)request->problem;
    kiln_batchnorm_state *state = KILN_STATE(kiln_batchnorm_state, schedule);
    *state = (kiln_batchnorm_state){
        .args = {.geometry = *geometry,
                 .activation = schedule->choices[0],
                 .has_activation = problem->common.functions[0] != NULL,
                 .part = problem->part,
                 .epsilon = problem->epsilon,
                 .momentum = problem->momentum,
                 .kept = problem->kept,
                 .reduced = problem->reduced},
        .kernel = schedule->instance->kernels[0],
        .cluster_blocks = 1,
    };
    const kiln_batchnorm_tuning *tuning = schedule->instance->tuning;
    for (int sample = 0; sample < KILN_BN_SAMPLES; sample++) {
        state->args.sample_bytes[sample] =
            problem->sample_offsets[sample] * element_bytes(problem, KILN_BN_X);
    }
    for (int operand = 0; operand < KILN_BN_OPERANDS; operand++) {
        const kiln_batchnorm_spacing element = {(uint32_t)element_bytes(problem, operand), 0};
        state->args.dtypes[operand] = problem->common.operands[operand].tensor.dtype;
        state->args.spacings[operand] =
            tuning->walk == KILN_BN_WALK_STRIDED ? element : problem->spacings[operand];
    }
}

bool kiln_batchnorm_cut_slabs(const kiln_request *request, kiln_schedule *schedule, int threads,
                              int width, kiln_batchnorm_cut *cut) {
    const kiln_batchnorm_problem *problem = (const kiln_batchnorm_problem *)request->problem;
    const kiln_batchnorm_tuning *tuning = schedule->instance->tuning;
    if (tuning->stats != problem->stats) {
        return kiln_refuse(request, "it is for %s statistics",
                           tuning->stats == KILN_STATS_SAVED ? "saved" : "recomputed");
    }
    if (problem->has_residual && !tuning->takes_residual) {
        return kiln_refuse(request, "it has no room for a residual");
    }
    kiln_batchnorm_geometry *geometry = &cut->geometry;
    *geometry = (kiln_batchnorm_geometry){
        .channels = problem->channels, .values = problem->values, .slab_channels = 1};
    cut->threads = threads;
    if (tuning->walk != KILN_BN_WALK_STRIDED && !cut_regular(request, schedule, width, cut)) {
        return false;
    }
    const double elements = (double)problem->channels * (double)problem->values;
    geometry->slabs = kiln_max(kiln_ceil_div(problem->channels, geometry->slab_channels), 1);
    cut->tiles = count_tiles(geometry, tuning->walk, threads);
    cut->real_bytes = kiln_max(element_bytes(problem, KILN_BN_X), sizeof(float));
    cut->write_bytes = elements * (double)(element_bytes(problem, KILN_BN_RESULT) +
                                           element_bytes(problem, KILN_BN_DRESIDUAL));
    cut->read_bytes =
        elements * (double)(element_bytes(problem, KILN_BN_X) + element_bytes(problem, KILN_BN_DY) +
                            element_bytes(problem, KILN_BN_RESIDUAL));
    cut->operands_read = 1 + (element_bytes(problem, KILN_BN_DY) > 0) + problem->has_residual;
    cut->tile_bytes = fmax(cut->read_bytes / (double)geometry->slabs / (double)cut->tiles, 1);
    const int64_t piece = kiln_max(problem->inner, 1) * geometry->slab_channels;
    cut->piece_bytes =
        geometry->slabs > 1 ? (double)(piece * element_bytes(problem, KILN_BN_X)) : INFINITY;
    const int64_t edges =
        (piece | geometry->outer_strides[KILN_BN_X]) * element_bytes(problem, KILN_BN_X);
    cut->edge_alignment = geometry->slabs > 1
                              ? kiln_gcd(edges % KILN_BN_BURST_BYTES, KILN_BN_BURST_BYTES)
                              : KILN_BN_BURST_BYTES;
    geometry->partial_pitch = (int32_t)kiln_round_up(
        (int64_t)tuning->sums * geometry->slab_channels, WIDEST_ACCESS / cut->real_bytes);
    return true;
}

bool kiln_batchnorm_set_team(const kiln_request *request, kiln_schedule *schedule,
                             const kiln_batchnorm_cut *cut, int64_t team_size) {
    const kiln_batchnorm_tuning *tuning = schedule->instance->tuning;
    const int64_t steps = kiln_ceil_div(cut->tiles, team_size);
    if (team_size > cut->tiles) {
        return kiln_refuse(request, "a slab has only %" PRId64 " tiles to split", cut->tiles);
    }
    if (steps > (tuning->walk == KILN_BN_WALK_STRIDED ? INT32_MAX / 2 : KILN_BN_MOST_STEPS)) {
        return kiln_refuse(request, "each thread would add up %" PRId64 " values in a row", steps);
    }
    kiln_batchnorm_open_state(request, schedule, &cut->geometry);
    kiln_batchnorm_args *args = &KILN_STATE(kiln_batchnorm_state, schedule)->args;
    kiln_batchnorm_geometry *geometry = &args->geometry;
    args->teams.size = kiln_make_divisor(team_size);
    args->teams.slabs = (int32_t)kiln_min(geometry->slabs, INT32_MAX);
    geometry->team_size = (int32_t)team_size;
    geometry->team_threads = (int32_t)kiln_min(team_size * cut->threads, INT32_MAX);
    geometry->steps = (int32_t)steps;
    for (int operand = 0; operand < KILN_BN_WALKED_OPERANDS; operand++) {
        geometry->step_strides[operand] =
            steps > 1 ? geometry->outer_strides[operand] * team_size * geometry->tile_rows : 0;
    }
    schedule->split = (int32_t)team_size;
    return true;
}

kiln_batchnorm_args kiln_batchnorm_bind(const kiln_schedule *schedule, const kiln_call *call) {
    const kiln_batchnorm_state *state = KILN_STATE(const kiln_batchnorm_state, schedule);
    kiln_batchnorm_args args = state->args;
    memcpy((void *)args.buffers, (const void *)call->buffers, sizeof args.buffers);
    args.part = call->part != 0 ? (kiln_batchnorm_part)call->part : args.part;
    if (schedule->workspace_bytes > 0) {
        args.terms = call->workspace;
        args.teams.counters = call->workspace;
        args.teams.links = (int32_t *)((char *)call->workspace + state->links_offset);
        args.partials = (char *)call->workspace + state->partials_offset;
    }
    return args;
}

kiln_status kiln_batchnorm_launch(const kiln_schedule *schedule, const kiln_call *call) {
    const kiln_batchnorm_state *state = KILN_STATE(const kiln_batchnorm_state, schedule);
    const kiln_batchnorm_args args = kiln_batchnorm_bind(schedule, call);
    const kiln_grid cluster = {.x = state->cluster_blocks, .y = 1, .z = 1};
    return kiln_platform_launch_early(&state->kernel, (kiln_grid){.x = state->blocks}, cluster,
                                      &args, call->stream);
}
