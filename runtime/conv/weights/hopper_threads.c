/* Host logic of the weight gradient's `hopper_threads`. */
#include "conv/weights/gather.h"
#include "conv/weights/threads_args.h"
#include "core/costs.h"
#include "matrix/hopper.h"

/* Beyond the estimates of the engine and the merge: each block of a part stores a tile of f32. */
KILN_COEFFICIENT(PARTS_MICROSECONDS, 0.645);

typedef struct threads_state {
    kiln_conv_gather_state gather;
    kiln_matrix_hopper_work work;
} threads_state;

static kiln_matrix_hopper_side weigh_side(const kiln_request *request,
                                          const kiln_conv_product *product, int operand,
                                          bool is_depth_fast) {
    const kiln_conv_problem *problem = kiln_conv_problem_of(request);
    const kiln_conv_shape *shape = &product->shape;
    return (kiln_matrix_hopper_side){
        .places = operand == product->image ? shape->taps * shape->channels : shape->filters,
        .vector = kiln_conv_gather_vector(request, product, operand, is_depth_fast),
        .step = kiln_conv_gather_step(product, operand, is_depth_fast),
        .span = operand == KILN_CONV_X ? problem->x.span : problem->dy.span,
    };
}

static bool admits_threads(const kiln_request *request) {
    const kiln_conv_problem *problem = kiln_conv_problem_of(request);
    if (problem->is_empty) {
        return kiln_refuse(request, "a tensor is empty");
    }
    if (kiln_max(kiln_max(problem->x.span, problem->dy.span), problem->dw.span) >
            KILN_MATRIX_MOST_COUNT ||
        request->split * problem->sums > KILN_MATRIX_MOST_COUNT) {
        return kiln_refuse(request, "a tensor or the partials span over 2^30 elements");
    }
    return !kiln_matrix_hopper_is_beaten(request, problem->flops, problem->input_bytes, 0);
}

/* A split of 2, 4 or 8 is one cluster. Any other is so many parts, for the merge. */
static bool is_team(int64_t split) {
    return split <= KILN_MATRIX_MOST_TEAM && (split & (split - 1)) == 0;
}

/* The best of the splits that have been tried. */
typedef struct search {
    const kiln_request *request;
    kiln_schedule *schedule;
    const kiln_conv_product *product;
    kiln_matrix_hopper_work work;
    int64_t parts;
    double microseconds;
} search;

/* To the engine, parts are like groups. With a `team` of 0, it chooses that. */
static void consider(search *best, int64_t parts, int32_t team) {
    const kiln_conv_problem *problem = kiln_conv_problem_of(best->request);
    const kiln_matrix_hopper_tuning *tuning = best->schedule->instance->tuning;
    const kiln_conv_shape *shape = &best->product->shape;
    const kiln_conv_order order =
        kiln_conv_gather_order(best->request, best->product, &tuning->tile);
    const bool is_swapped = best->product->image != KILN_CONV_X;
    kiln_request narrowed = *best->request;
    kiln_matrix_hopper_work work = best->work;
    narrowed.split = team;
    work.groups = shape->groups * parts;
    work.most_depth = kiln_ceil_div(shape->positions, parts);
    work.depth = (double)work.most_depth;
    work.has_runs = work.image.places % KILN_MATRIX_RUN == 0 && !is_swapped &&
                    (parts > 1 || problem->dw.is_packed || order == KILN_CONV_FILTER_CHANNEL_TAP);
    if (!kiln_matrix_hopper_schedule(&narrowed, best->schedule, &work)) {
        return;
    }
    const double leaving = parts > 1 || is_swapped
                               ? PARTS_MICROSECONDS(best->request->device) +
                                     kiln_conv_early_merge_microseconds(best->request, parts, order)
                               : kiln_conv_scatter_microseconds(best->request, order);
    const double microseconds = best->schedule->microseconds + leaving;
    if (microseconds < best->microseconds) {
        best->work = work;
        best->parts = parts;
        best->microseconds = microseconds;
    }
}

/* After the clusters, the parts that give each unit one block, then two and so on. */
static void choose_split(search *best) {
    const kiln_request *request = best->request;
    if (request->split != 0) {
        is_team(request->split) ? consider(best, 1, request->split)
                                : consider(best, request->split, 1);
        return;
    }
    consider(best, 1, 0);
    const int64_t tiles = best->work.tiles;
    const int64_t steps = kiln_ceil_div(best->product->shape.positions, KILN_MATRIX_PANEL);
    const int64_t resident =
        kiln_resident_blocks(request->device, &best->schedule->instance->kernels[0]);
    for (int64_t blocks = request->device->compute_units; tiles > 0 && blocks <= resident;
         blocks += request->device->compute_units) {
        const int64_t most = kiln_conv_choose_split(request, kiln_min(blocks / tiles, steps));
        const int64_t parts = is_team(most) ? most - 1 : most;
        if (parts > 2) {
            consider(best, parts, 1);
        }
        if (most == steps) {
            break;
        }
    }
}

static bool schedule_threads(const kiln_request *request, kiln_schedule *schedule) {
    const kiln_conv_problem *problem = kiln_conv_problem_of(request);
    const kiln_matrix_hopper_tuning *tuning = schedule->instance->tuning;
    const bool is_depth_fast = tuning->tile.image.is_depth_fast;
    if (is_depth_fast == (problem->x.is_channels_last && problem->dy.is_channels_last)) {
        return kiln_refuse(request, "the inputs' fast axis is not the one that it copies along");
    }
    const kiln_conv_product product = kiln_conv_find_product(request);
    const kiln_matrix_hopper_work work = {
        .image = weigh_side(request, &product, product.image, is_depth_fast),
        .plain = weigh_side(request, &product, product.plain, is_depth_fast),
        .read_bytes = problem->input_bytes,
        .written_bytes = (double)problem->sums * (double)kiln_dtype_size(problem->dw_dtype),
    };
    search best = {request, schedule, &product, work, .microseconds = INFINITY};
    choose_split(&best);
    if (best.microseconds == INFINITY) {
        return false; /* the engine has said why */
    }
    if (best.microseconds >= request->time_to_beat) {
        return kiln_concede(schedule);
    }
    if (!kiln_conv_gather_describe(request, schedule, &product, &tuning->tile, best.parts)) {
        return false;
    }
    KILN_STATE(threads_state, schedule)->work = best.work;
    schedule->split = (int32_t)best.parts * best.work.team;
    schedule->microseconds = best.microseconds;
    return true;
}

static kiln_status launch_threads(const kiln_schedule *schedule, const kiln_call *call) {
    const threads_state *state = KILN_STATE(const threads_state, schedule);
    kiln_conv_threads_args args = {.gather = kiln_conv_gather_bind(schedule, call)};
    args.engine = kiln_matrix_hopper_bind(&state->work, args.gather.x, args.gather.dy);
    KILN_TRY(kiln_matrix_hopper_launch(schedule, &state->work, &args, call->stream));
    return kiln_conv_merge(schedule, call);
}

const kiln_algorithm kiln_conv_bwd_weight_hopper_threads = {
    .admits = admits_threads,
    .schedule = schedule_threads,
    .launch = launch_threads,
};
