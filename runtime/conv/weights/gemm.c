/* Host logic of the weight gradient's `gemm_matrix` and `gemm_fma`. */
#include "conv/weights/gather.h"
#include "platform/platform.h"

/* Splits are tried that fill the device this many times at most. */
enum { MOST_ROUNDS = 4 };

/* Copies up to this many elements apart share their cache lines. */
enum { MOST_DENSE_STEP = 4 };

static bool check_vectors(const kiln_request *request, kiln_schedule *schedule,
                          const kiln_conv_product *product, int operand,
                          kiln_matrix_operand copies) {
    if (operand == product->image && copies.is_depth_fast && copies.vector > 1 &&
        !kiln_conv_problem_of(request)->is_pointwise) {
        return kiln_refuse(request, "it takes only a window of one tap, with no stride or pad");
    }
    return kiln_matrix_check_vector(
        request, schedule, operand, copies.is_depth_fast ? "the pixels" : "a group's channels",
        kiln_conv_gather_vector(request, product, operand, copies.is_depth_fast), copies.vector);
}

static bool is_scattered(const kiln_conv_product *product, int operand,
                         kiln_matrix_operand copies) {
    return kiln_conv_gather_step(product, operand, copies.is_depth_fast) > MOST_DENSE_STEP;
}

static kiln_matrix_work weigh(const kiln_request *request, const kiln_instance *instance,
                              const kiln_conv_product *product) {
    const kiln_conv_problem *problem = kiln_conv_problem_of(request);
    const kiln_conv_shape *shape = &product->shape;
    const kiln_matrix_tuning *tuning = instance->tuning;
    const kiln_matrix_product sizes = {
        .image = {shape->taps * shape->channels,
                  is_scattered(product, product->image, tuning->image)},
        .plain = {shape->filters, is_scattered(product, product->plain, tuning->plain)},
        .groups = shape->groups,
        .depth = (double)shape->positions,
        .element_bytes = problem->element_bytes,
        .memory_bytes = problem->input_bytes,
    };
    return kiln_matrix_weigh(request->device, instance, &sizes);
}

/* Of the splits that give every unit the same number of blocks, or nearly so, the cheapest. */
static int64_t choose_split(const kiln_request *request, const kiln_matrix_work *work) {
    int64_t best = kiln_conv_choose_split(request, 1);
    double least = kiln_matrix_microseconds(work, best);
    int64_t tried = best;
    for (int64_t blocks = request->device->compute_units; blocks <= MOST_ROUNDS * work->resident;
         blocks = blocks < work->resident ? kiln_min(2 * blocks, work->resident)
                                          : blocks + work->resident) {
        const int64_t split =
            kiln_conv_choose_split(request, kiln_min(blocks / work->tiles, work->steps));
        if (split == tried) {
            continue;
        }
        const double time =
            kiln_matrix_microseconds(work, split) + kiln_conv_merge_microseconds(request, split);
        best = time < least ? split : best;
        least = fmin(time, least);
        tried = split;
    }
    return best;
}

static bool schedule_gemm(const kiln_request *request, kiln_schedule *schedule) {
    const kiln_conv_problem *problem = kiln_conv_problem_of(request);
    const kiln_matrix_tuning *tuning = schedule->instance->tuning;
    if (problem->is_empty) {
        return kiln_refuse(request, "a tensor is empty");
    }
    const kiln_conv_product product = kiln_conv_find_product(request);
    if (!kiln_matrix_check_math(request, tuning, problem->allows_tf32) ||
        !check_vectors(request, schedule, &product, product.image, tuning->image) ||
        !check_vectors(request, schedule, &product, product.plain, tuning->plain)) {
        return false;
    }
    const kiln_matrix_work work = weigh(request, schedule->instance, &product);
    if (kiln_matrix_least_microseconds(&work) >= request->time_to_beat) {
        return kiln_concede(schedule);
    }
    const int64_t split = choose_split(request, &work);
    schedule->microseconds =
        kiln_matrix_microseconds(&work, split) +
        kiln_conv_scatter_microseconds(request, kiln_conv_gather_order(request, &product, tuning));
    if (schedule->microseconds >= request->time_to_beat) {
        return kiln_concede(schedule);
    }
    return kiln_conv_gather_describe(request, schedule, &product, tuning, split);
}

static kiln_status launch_gemm(const kiln_schedule *schedule, const kiln_call *call) {
    const kiln_conv_gemm_args args = kiln_conv_gather_bind(schedule, call);
    const kiln_grid grid = {.x = KILN_STATE(const kiln_conv_gather_state, schedule)->tiles};
    KILN_TRY(kiln_platform_launch(&schedule->instance->kernels[0], grid, &args, call->stream));
    return kiln_conv_merge(schedule, call);
}

const kiln_algorithm kiln_conv_bwd_weight_gemm = {.schedule = schedule_gemm, .launch = launch_gemm};
