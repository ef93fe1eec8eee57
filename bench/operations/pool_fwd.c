#include "bench/elements.h"
#include "bench/problem.h"
#include "bench/window.h"

#include <kiln/reference/pool.h>

enum { X, Y, INDICES };

typedef struct details {
    kiln_pool_window window;
    int mode, nan;
    int indices; /* 0 for none, or one more than their kind */
    bool excludes_pad;
} details;

static bool take_settings(bench_flags *flags, const bench_window *window, details *own) {
    for (int axis = 0; axis < window->axes; axis++) {
        own->window.lengths[axis] = window->size[axis];
        own->window.strides[axis] = window->stride[axis];
        own->window.dilations[axis] = window->dilation[axis];
        own->window.pads_begin[axis] = window->pad[axis];
        own->window.pads_end[axis] = window->pad_end[axis];
    }
    own->window.rounding = bench_take_switch(flags, "--ceil") ? KILN_POOL_CEIL : KILN_POOL_FLOOR;
    own->excludes_pad = bench_take_switch(flags, "--exclude-pad");
    return bench_take_choice(flags, "--mode", "max|avg|min|absmax|sum|norm1|norm2", &own->mode) &&
           bench_take_choice(flags, "--indices", "none|window|plane", &own->indices) &&
           bench_take_choice(flags, "--nan", "propagate|ignore", &own->nan);
}

/* Elements that lie under no window need not be read. */
static double count_least_bytes(const bench_problem *problem, const bench_window *window) {
    const kiln_tensor *x = &problem->operands[X].tensor;
    const kiln_tensor *y = &problem->operands[Y].tensor;
    const double x_bytes = (double)bench_stored_count(x) * (double)kiln_dtype_size(x->dtype);
    double share = 1;
    for (int axis = 0; axis < window->axes; axis++) {
        const int64_t length = x->lengths[axis + 2];
        if (window->stride[axis] > window->size[axis] || window->dilation[axis] > 1) {
            share *= (double)bench_window_touched(window, axis, length, y->lengths[axis + 2]) /
                     (double)length;
        }
    }
    return bench_least_bytes(problem) - (1 - share) * x_bytes;
}

static bool parse(bench_flags *flags, bench_problem *problem) {
    details *own = (details *)problem->details;
    kiln_tensor tensor;
    kiln_layout layout;
    bench_window window;
    int64_t lengths[KILN_MAX_RANK];
    BENCH_TRY(bench_take_tensor(flags, &tensor, &layout));
    BENCH_TRY(bench_take_window(flags, &tensor, &window));
    BENCH_TRY(take_settings(flags, &window, own));
    BENCH_TRY(bench_add_operand(flags, problem, X, "x", BENCH_INPUT, tensor));

    const kiln_tensor *x = &problem->operands[X].tensor;
    BENCH_TRY(bench_ok(kiln_pool_output_lengths(x, &own->window, lengths)));
    BENCH_TRY(bench_ok(kiln_tensor_packed(&tensor, x->dtype, x->rank, lengths, layout)));
    BENCH_TRY(bench_add_operand(flags, problem, Y, "y", BENCH_OUTPUT, tensor));
    tensor.dtype = KILN_I32;
    BENCH_TRY(own->indices == 0 ||
              bench_add_operand(flags, problem, INDICES, "indices", BENCH_OUTPUT, tensor));
    problem->least_bytes = count_least_bytes(problem, &window);
    return true;
}

static kiln_pool_fwd_desc describe(const bench_problem *problem) {
    const details *own = (const details *)problem->details;
    return (kiln_pool_fwd_desc){
        .size = sizeof(kiln_pool_fwd_desc),
        .x = problem->operands[X].tensor,
        .y = problem->operands[Y].tensor,
        .indices = problem->operands[INDICES].tensor,
        .window = own->window,
        .mode = (kiln_pool_mode)own->mode,
        .index_kind = (kiln_pool_index_kind)(own->indices > 0 ? own->indices - 1 : 0),
        .nan = (kiln_pool_nan)own->nan,
        .divisor = own->excludes_pad ? KILN_POOL_EXCLUDE_PAD : KILN_POOL_INCLUDE_PAD,
    };
}

static kiln_pool_fwd_buffers name_buffers(void *const *pointers) {
    return (kiln_pool_fwd_buffers){sizeof(kiln_pool_fwd_buffers), pointers[X], pointers[Y],
                                   pointers[INDICES]};
}

static kiln_status make_plan(const bench_problem *problem, const kiln_plan_options *options,
                             kiln_plan **plan) {
    const kiln_pool_fwd_desc desc = describe(problem);
    return kiln_pool_fwd_plan(&desc, options, plan);
}

static kiln_status run(const bench_problem *problem, const kiln_plan *plan, void *const *pointers,
                       void *workspace, size_t workspace_bytes, kiln_stream stream) {
    (void)problem;
    const kiln_pool_fwd_buffers buffers = name_buffers(pointers);
    return kiln_pool_fwd_run(plan, &buffers, workspace, workspace_bytes, stream);
}

static kiln_status reference(const bench_problem *problem, void *const *data) {
    const kiln_pool_fwd_desc desc = describe(problem);
    const kiln_pool_fwd_buffers buffers = name_buffers(data);
    return kiln_reference_pool_fwd(&desc, &buffers);
}

const bench_operation bench_pool_fwd = {
    .verb = "pool-fwd",
    .help = "    x -> y indices\n" BENCH_WINDOW_HELP
            "    --mode max|avg|min|absmax|sum|norm1|norm2 (max)   --ceil   --exclude-pad\n"
            "    --indices window|plane   --type indices=i32|i64|u8 (i32)\n"
            "    --nan propagate|ignore\n",
    .instances = kiln_pool_fwd_operation,
    .parse = parse,
    .plan = make_plan,
    .run = run,
    .reference = reference,
};
