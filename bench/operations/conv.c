/* The three directions of convolution. They take the same flags. */
#include "bench/elements.h"
#include "bench/operations/conv_fusion.h"
#include "bench/problem.h"
#include "bench/window.h"

#include <inttypes.h>

/* The layer's tensors, each of which also stands for its gradient. */
enum { X, Y, W, PARTS };

/* Every direction has two inputs and then its result. */
enum { RESULT = 2 };

typedef struct direction {
    const char *names[PARTS];
} direction;

typedef struct details {
    bench_window window;
    int64_t filters, groups;
    int math; /* a kiln_math */
    bench_fusion fusion;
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

/* Of x, only what the windows touch has to be read. */
static void count_work(bench_problem *problem, const direction *way) {
    const details *own = (const details *)problem->details;
    const kiln_tensor *x = &bench_field(problem, way->names[X])->tensor;
    const kiln_tensor *y = &bench_field(problem, way->names[Y])->tensor;
    const kiln_tensor *w = &bench_field(problem, way->names[W])->tensor;
    double touched_share = 1;
    problem->flops = 2 * (double)bench_element_count(w) * (double)y->lengths[0];
    for (int axis = 2; axis < x->rank; axis++) {
        const int64_t touched =
            bench_window_touched(&own->window, axis - 2, x->lengths[axis], y->lengths[axis]);
        touched_share *= touched > 0 ? (double)touched / (double)x->lengths[axis] : 0;
        problem->flops *= (double)y->lengths[axis];
    }
    if (bench_field(problem, way->names[X])->role == BENCH_INPUT) {
        const double x_bytes = (double)bench_stored_count(x) * (double)kiln_dtype_size(x->dtype);
        problem->least_bytes = bench_least_bytes(problem) - (1 - touched_share) * x_bytes;
    }
}

static bool parse(bench_flags *flags, bench_problem *problem, const direction *way) {
    details *own = (details *)problem->details;
    kiln_tensor tensors[PARTS];
    const kiln_tensor *x = &tensors[X];
    kiln_layout layout;
    BENCH_TRY(bench_take_tensor(flags, &tensors[X], &layout));
    BENCH_TRY(bench_take_window(flags, x, &own->window));
    BENCH_TRY(take_channels(flags, x->lengths[1], own));
    BENCH_TRY(bench_take_choice(flags, "--math", "exact|tf32", &own->math));
    int64_t y_lengths[KILN_MAX_RANK] = {x->lengths[0], own->filters};
    int64_t w_lengths[KILN_MAX_RANK] = {own->filters, x->lengths[1] / own->groups};
    for (int axis = 2; axis < x->rank; axis++) {
        BENCH_TRY(count_outputs(&own->window, axis - 2, x->lengths[axis], &y_lengths[axis]));
        w_lengths[axis] = own->window.size[axis - 2];
    }
    BENCH_TRY(bench_ok(kiln_tensor_packed(&tensors[Y], x->dtype, x->rank, y_lengths, layout)));
    BENCH_TRY(bench_ok(kiln_tensor_packed(&tensors[W], x->dtype, x->rank, w_lengths, layout)));
    for (int part = 0; part < PARTS; part++) {
        BENCH_TRY(bench_add_field(flags, problem, way->names[part], tensors[part]));
    }
    problem->operands[RESULT].is_accumulated = bench_take_switch(flags, "--accumulate");
    BENCH_TRY(bench_take_fusion(flags, problem, bench_field_number(problem, way->names[W]),
                                &own->fusion));
    count_work(problem, way);
    return true;
}

#define AXES(values) {(values)[0], (values)[1], (values)[2]}

/* The descriptors of all directions have the same fields in the same order, and so do the buffers.
 * These declare one of each, as `desc` and `buffers`. */
#define DESCRIBE(type, problem)                                                                    \
    const details *own = (const details *)(problem)->details;                                      \
    kiln_tensor tensors[BENCH_MOST_OPERANDS];                                                      \
    const kiln_fusion fusion = bench_describe_fusion(problem, &own->fusion, tensors);              \
    const type desc = {sizeof desc,                                                                \
                       tensors[0],                                                                 \
                       tensors[1],                                                                 \
                       tensors[RESULT],                                                            \
                       AXES(own->window.stride),                                                   \
                       AXES(own->window.dilation),                                                 \
                       AXES(own->window.pad),                                                      \
                       AXES(own->window.pad_end),                                                  \
                       own->groups,                                                                \
                       (problem)->operands[RESULT].is_accumulated,                                 \
                       own->math,                                                                  \
                       &fusion}

#define NAME_BUFFERS(type, problem, data)                                                          \
    const kiln_fusion_buffers fused =                                                              \
        bench_name_fusion_buffers(&((const details *)(problem)->details)->fusion, data);           \
    const type buffers = {sizeof buffers, (data)[0], (data)[1], (data)[RESULT], &fused}

/* A plain matrix product. Its sides are 33 and 32 times 128, for whole rounds of tiles on chips
 * with 132 units, and nearly whole ones on others. */
#define PEAK_PROBLEM(dtype, length)                                                                \
    "conv-bwd-weight --dtype " dtype " --layout nwc --shape 1,4096," length                        \
    " --filters 4224 --window 1"

static const char *peak_problem(const bench_problem *problem) {
    const kiln_dtype dtype = problem->operands[0].tensor.dtype;
    if (dtype == KILN_F32 && ((const details *)problem->details)->math == KILN_MATH_TF32) {
        return "conv-fwd --dtype f32 --layout nwc --shape 1,4096,4096 --filters 4224 --window 1 "
               "--math tf32";
    }
    if (dtype == KILN_F32) {
        return PEAK_PROBLEM("f32", "2048");
    }
    return dtype == KILN_F16 ? PEAK_PROBLEM("f16", "8192") : PEAK_PROBLEM("bf16", "8192");
}

/* Defines bench_conv_NAME. What follows its help initialises its `direction`. */
#define DIRECTION(name, its_verb, own_help, ...)                                                   \
    static bool parse_##name(bench_flags *flags, bench_problem *problem) {                         \
        return parse(flags, problem, &(direction){__VA_ARGS__});                                   \
    }                                                                                              \
    static kiln_status plan_##name(const bench_problem *problem, const kiln_plan_options *options, \
                                   kiln_plan **plan) {                                             \
        DESCRIBE(kiln_conv_##name##_desc, problem);                                                \
        return kiln_conv_##name##_plan(&desc, options, plan);                                      \
    }                                                                                              \
    static kiln_status run_##name(const bench_problem *problem, const kiln_plan *plan,             \
                                  void *const *data, void *workspace, size_t workspace_bytes,      \
                                  kiln_stream stream) {                                            \
        NAME_BUFFERS(kiln_conv_##name##_buffers, problem, data);                                   \
        return kiln_conv_##name##_run(plan, &buffers, workspace, workspace_bytes, stream);         \
    }                                                                                              \
    static kiln_status reference_##name(const bench_problem *problem, void *const *data) {         \
        DESCRIBE(kiln_conv_##name##_desc, problem);                                                \
        NAME_BUFFERS(kiln_conv_##name##_buffers, problem, data);                                   \
        const kiln_reference_functions functions = bench_fused_functions(&own->fusion);            \
        return kiln_reference_fused_conv_##name(&functions, &desc, &buffers);                      \
    }                                                                                              \
    const bench_operation bench_conv_##name = {                                                    \
        .verb = (its_verb),                                                                        \
        .help = own_help FLAGS_HELP,                                                               \
        .instances = kiln_conv_##name##_operation,                                                 \
        .parse = parse_##name,                                                                     \
        .plan = plan_##name,                                                                       \
        .run = run_##name,                                                                         \
        .reference = reference_##name,                                                             \
        .peak_problem = peak_problem,                                                              \
    }

#define FLAGS_HELP                                                                                 \
    "    --filters K   --groups G (1)   --math exact|tf32   --accumulate (add to the "             \
    "result)\n" BENCH_WINDOW_HELP BENCH_FUSION_HELP

DIRECTION(fwd, "conv-fwd", "", {"x", "y", "w"});
DIRECTION(bwd_data, "conv-bwd-data", "    --shape is dx's\n", {"dx", "dy", "w"});
DIRECTION(bwd_weight, "conv-bwd-weight", "", {"x", "dy", "dw"});
