#include "bench/elements.h"
#include "bench/problem.h"
#include "bench/window.h"

#include <inttypes.h>
#include <kiln/reference/conv.h>

enum { X, DY, DW };

typedef struct details {
    bench_window window;
    int64_t filters, groups;
} details;

static bool take_channels(bench_flags *flags, int64_t channels, details *own) {
    own->groups = 1;
    BENCH_TRY(bench_require_flag(flags, "--filters"));
    BENCH_TRY(bench_take_integer(flags, "--filters", 0, INT64_MAX, &own->filters));
    BENCH_TRY(bench_take_integer(flags, "--groups", 1, INT64_MAX, &own->groups));
    if (channels % own->groups != 0 || own->filters % own->groups != 0) {
        return bench_fail("--groups is %" PRId64 ", but must divide the %" PRId64
                          " channels and the %" PRId64 " filters",
                          own->groups, channels, own->filters);
    }
    return true;
}

static bool count_outputs(const bench_window *window, int axis, int64_t length, int64_t *outputs) {
    const int64_t padded = length + window->pad[axis] + window->pad_end[axis];
    const int64_t reach = bench_window_reach(window, axis);
    if (reach > padded) {
        return bench_fail("--window has %" PRId64 ": with dilation %" PRId64
                          " that does not fit in the padded length of %" PRId64,
                          window->size[axis], window->dilation[axis], padded);
    }
    *outputs = (padded - reach) / window->stride[axis] + 1;
    return true;
}

static void count_work(bench_problem *problem, const details *own) {
    const kiln_tensor *x = &problem->operands[X].tensor;
    const kiln_tensor *dy = &problem->operands[DY].tensor;
    const kiln_tensor *dw = &problem->operands[DW].tensor;
    double touched_share = 1;
    problem->flops = 2 * (double)bench_element_count(dw) * (double)dy->lengths[0];
    for (int axis = 2; axis < x->rank; axis++) {
        const int64_t touched =
            bench_window_touched(&own->window, axis - 2, x->lengths[axis], dy->lengths[axis]);
        touched_share *= touched > 0 ? (double)touched / (double)x->lengths[axis] : 0;
        problem->flops *= (double)dy->lengths[axis];
    }
    const double x_bytes = (double)bench_stored_count(x) * (double)kiln_dtype_size(x->dtype);
    problem->least_bytes = bench_least_bytes(problem) - (1 - touched_share) * x_bytes;
}

static bool parse(bench_flags *flags, bench_problem *problem) {
    details *own = (details *)problem->details;
    kiln_tensor x;
    kiln_layout layout;
    BENCH_TRY(bench_take_tensor(flags, &x, &layout));
    BENCH_TRY(bench_take_window(flags, &x, &own->window));
    BENCH_TRY(take_channels(flags, x.lengths[1], own));
    int64_t dy_lengths[KILN_MAX_RANK] = {x.lengths[0], own->filters};
    int64_t dw_lengths[KILN_MAX_RANK] = {own->filters, x.lengths[1] / own->groups};
    for (int axis = 2; axis < x.rank; axis++) {
        BENCH_TRY(count_outputs(&own->window, axis - 2, x.lengths[axis], &dy_lengths[axis]));
        dw_lengths[axis] = own->window.size[axis - 2];
    }
    kiln_tensor dy;
    kiln_tensor dw;
    BENCH_TRY(bench_ok(kiln_tensor_packed(&dy, x.dtype, x.rank, dy_lengths, layout)));
    BENCH_TRY(bench_ok(kiln_tensor_packed(&dw, x.dtype, x.rank, dw_lengths, layout)));
    BENCH_TRY(bench_add_operand(flags, problem, X, "x", BENCH_INPUT, x));
    BENCH_TRY(bench_add_operand(flags, problem, DY, "dy", BENCH_INPUT, dy));
    BENCH_TRY(bench_add_operand(flags, problem, DW, "dw", BENCH_OUTPUT, dw));
    problem->operands[DW].is_accumulated = bench_take_switch(flags, "--accumulate");
    count_work(problem, own);
    return true;
}

static kiln_conv_bwd_weight_desc describe(const bench_problem *problem) {
    const details *own = (const details *)problem->details;
    kiln_conv_bwd_weight_desc desc = {
        .size = sizeof desc,
        .x = problem->operands[X].tensor,
        .dy = problem->operands[DY].tensor,
        .dw = problem->operands[DW].tensor,
        .groups = own->groups,
        .accumulate = problem->operands[DW].is_accumulated,
    };
    for (int axis = 0; axis < own->window.axes; axis++) {
        desc.strides[axis] = own->window.stride[axis];
        desc.dilations[axis] = own->window.dilation[axis];
        desc.pads[axis] = own->window.pad[axis];
        desc.pads_end[axis] = own->window.pad_end[axis];
    }
    return desc;
}

static kiln_conv_bwd_weight_buffers name_buffers(void *const *pointers) {
    return (kiln_conv_bwd_weight_buffers){
        .size = sizeof(kiln_conv_bwd_weight_buffers),
        .x = pointers[X],
        .dy = pointers[DY],
        .dw = pointers[DW],
    };
}

static kiln_status make_plan(const bench_problem *problem, const kiln_plan_options *options,
                             kiln_plan **plan) {
    const kiln_conv_bwd_weight_desc desc = describe(problem);
    return kiln_conv_bwd_weight_plan(&desc, options, plan);
}

static kiln_status run(const bench_problem *problem, const kiln_plan *plan, void *const *pointers,
                       void *workspace, size_t workspace_bytes, kiln_stream stream) {
    (void)problem;
    const kiln_conv_bwd_weight_buffers buffers = name_buffers(pointers);
    return kiln_conv_bwd_weight_run(plan, &buffers, workspace, workspace_bytes, stream);
}

static kiln_status reference(const bench_problem *problem, void *const *data) {
    const kiln_conv_bwd_weight_desc desc = describe(problem);
    const kiln_conv_bwd_weight_buffers buffers = name_buffers(data);
    return kiln_reference_conv_bwd_weight(&desc, &buffers);
}

/* A plain matrix product. Its sides are 33 and 32 times 128, for whole rounds of tiles on chips
 * with 132 units, and nearly whole ones on others. */
#define PEAK_PROBLEM(dtype, length)                                                                \
    "conv-bwd-weight --dtype " dtype " --layout nwc --shape 1,4096," length                        \
    " --filters 4224 --window 1"

static const char *peak_problem(kiln_dtype dtype) {
    if (dtype == KILN_F32) {
        return PEAK_PROBLEM("f32", "2048");
    }
    return dtype == KILN_F16 ? PEAK_PROBLEM("f16", "8192") : PEAK_PROBLEM("bf16", "8192");
}

const bench_operation bench_conv_bwd_weight = {
    .verb = "conv-bwd-weight",
    .help = "    x dy -> dw\n"
            "    --filters K   --groups G (1)   --accumulate (add to dw)\n" BENCH_WINDOW_HELP,
    .instances = kiln_conv_bwd_weight_operation,
    .parse = parse,
    .plan = make_plan,
    .run = run,
    .reference = reference,
    .peak_problem = peak_problem,
};
