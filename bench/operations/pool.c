/* The verbs of pooling, which describe their problems with the same flags. */
#include "bench/elements.h"
#include "bench/generate.h"
#include "bench/problem.h"
#include "bench/window.h"

#include <kiln/reference/pool.h>

enum { NO_INDICES, WINDOW_INDICES, PLANE_INDICES };

typedef struct details {
    kiln_pool_window window;
    int mode, nan, indices;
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
           bench_take_choice(flags, "--nan", "propagate|ignore", &own->nan);
}

static bool take_indices(bench_flags *flags, details *own, int usual) {
    own->indices = usual;
    return bench_take_choice(flags, "--indices", "none|window|plane", &own->indices);
}

/* Elements that lie under no window need not be read. */
static double count_least_bytes(const bench_problem *problem, const bench_window *window) {
    const kiln_tensor *x = &bench_field(problem, "x")->tensor;
    const kiln_tensor *y = &bench_field(problem, "y")->tensor;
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

static bool take_geometry(bench_flags *flags, bench_problem *problem, kiln_tensor *x,
                          kiln_layout *layout, bench_window *window) {
    BENCH_TRY(bench_take_tensor(flags, x, layout));
    BENCH_TRY(bench_take_window(flags, x, window));
    return take_settings(flags, window, (details *)problem->details);
}

/* y or dy, and the indices. Their types default to x's and i32. */
static bool add_pooled(bench_flags *flags, bench_problem *problem, const char *name,
                       const char *unpooled, kiln_layout layout) {
    const details *own = (const details *)problem->details;
    const kiln_tensor *x = &bench_field(problem, unpooled)->tensor;
    int64_t lengths[KILN_MAX_RANK];
    kiln_tensor tensor;
    BENCH_TRY(bench_ok(kiln_pool_output_lengths(x, &own->window, lengths)));
    BENCH_TRY(bench_ok(kiln_tensor_packed(&tensor, x->dtype, x->rank, lengths, layout)));
    BENCH_TRY(bench_add_field(flags, problem, name, tensor));
    tensor.dtype = KILN_I32;
    return own->indices == NO_INDICES || bench_add_field(flags, problem, "indices", tensor);
}

static bool parse(bench_flags *flags, bench_problem *problem) {
    details *own = (details *)problem->details;
    kiln_tensor tensor;
    kiln_layout layout;
    bench_window window;
    BENCH_TRY(take_geometry(flags, problem, &tensor, &layout, &window));
    BENCH_TRY(take_indices(flags, own, NO_INDICES));
    BENCH_TRY(bench_add_field(flags, problem, "x", tensor));
    BENCH_TRY(add_pooled(flags, problem, "y", "x", layout));
    problem->least_bytes = count_least_bytes(problem, &window);
    return true;
}

static kiln_pool_index_kind index_kind_of(const details *own) {
    return own->indices == PLANE_INDICES ? KILN_POOL_INDEX_PLANE : KILN_POOL_INDEX_WINDOW;
}

static kiln_pool_divisor divisor_of(const details *own) {
    return own->excludes_pad ? KILN_POOL_EXCLUDE_PAD : KILN_POOL_INCLUDE_PAD;
}

static kiln_pool_fwd_desc describe(const bench_problem *problem) {
    const details *own = (const details *)problem->details;
    kiln_pool_fwd_desc desc = {
        .size = sizeof desc,
        .window = own->window,
        .mode = (kiln_pool_mode)own->mode,
        .index_kind = index_kind_of(own),
        .nan = (kiln_pool_nan)own->nan,
        .divisor = divisor_of(own),
    };
    bench_set_tensors(problem, &desc);
    return desc;
}

static kiln_pool_fwd_buffers name_buffers(const bench_problem *problem, void *const *pointers) {
    kiln_pool_fwd_buffers buffers = {.size = sizeof buffers};
    bench_set_buffers(problem, pointers, &buffers);
    return buffers;
}

static kiln_status make_plan(const bench_problem *problem, const kiln_plan_options *options,
                             kiln_plan **plan) {
    const kiln_pool_fwd_desc desc = describe(problem);
    return kiln_pool_fwd_plan(&desc, options, plan);
}

static kiln_status run(const bench_problem *problem, const kiln_plan *plan, void *const *pointers,
                       void *workspace, size_t workspace_bytes, kiln_stream stream) {
    const kiln_pool_fwd_buffers buffers = name_buffers(problem, pointers);
    return kiln_pool_fwd_run(plan, &buffers, workspace, workspace_bytes, stream);
}

static kiln_status reference(const bench_problem *problem, void *const *data) {
    const kiln_pool_fwd_desc desc = describe(problem);
    const kiln_pool_fwd_buffers buffers = name_buffers(problem, data);
    return kiln_reference_pool_fwd(&desc, &buffers);
}

const bench_operation bench_pool_fwd = {
    .verb = "pool-fwd",
    .help = BENCH_WINDOW_HELP
    "    --mode max|avg|min|absmax|sum|norm1|norm2 (max)   --ceil   --exclude-pad\n"
    "    --indices window|plane   --type indices=i32|i64|u8 (i32)\n"
    "    --nan propagate|ignore\n",
    .instances = kiln_pool_fwd_operation,
    .parse = parse,
    .plan = make_plan,
    .run = run,
    .reference = reference,
};

/* --nan changes nothing here. It is taken so that any forward line has a backward one. */
static bool parse_bwd(bench_flags *flags, bench_problem *problem) {
    details *own = (details *)problem->details;
    kiln_tensor tensor;
    kiln_layout layout;
    bench_window window;
    BENCH_TRY(take_geometry(flags, problem, &tensor, &layout, &window));
    const bool selects = own->mode == KILN_POOL_MAX || own->mode == KILN_POOL_MIN;
    BENCH_TRY(take_indices(flags, own, selects ? PLANE_INDICES : NO_INDICES));
    BENCH_TRY(bench_add_field(flags, problem, "dx", tensor));
    return add_pooled(flags, problem, "dy", "dx", layout);
}

static kiln_pool_bwd_desc describe_bwd(const bench_problem *problem) {
    const details *own = (const details *)problem->details;
    kiln_pool_bwd_desc desc = {
        .size = sizeof desc,
        .window = own->window,
        .mode = (kiln_pool_mode)own->mode,
        .index_kind = index_kind_of(own),
        .divisor = divisor_of(own),
    };
    bench_set_tensors(problem, &desc);
    return desc;
}

static kiln_pool_bwd_buffers name_bwd_buffers(const bench_problem *problem, void *const *pointers) {
    kiln_pool_bwd_buffers buffers = {.size = sizeof buffers};
    bench_set_buffers(problem, pointers, &buffers);
    return buffers;
}

static kiln_status make_bwd_plan(const bench_problem *problem, const kiln_plan_options *options,
                                 kiln_plan **plan) {
    const kiln_pool_bwd_desc desc = describe_bwd(problem);
    return kiln_pool_bwd_plan(&desc, options, plan);
}

static kiln_status run_bwd(const bench_problem *problem, const kiln_plan *plan,
                           void *const *pointers, void *workspace, size_t workspace_bytes,
                           kiln_stream stream) {
    const kiln_pool_bwd_buffers buffers = name_bwd_buffers(problem, pointers);
    return kiln_pool_bwd_run(plan, &buffers, workspace, workspace_bytes, stream);
}

static kiln_status reference_bwd(const bench_problem *problem, void *const *data) {
    const kiln_pool_bwd_desc desc = describe_bwd(problem);
    const kiln_pool_bwd_buffers buffers = name_bwd_buffers(problem, data);
    return kiln_reference_pool_bwd(&desc, &buffers);
}

typedef struct drawing {
    kiln_pool_bwd_desc desc;
    void *indices;
    int64_t count;
} drawing;

enum { DRAWS_AT_ONCE = 1 << 14 };

/* A random real element of the window at this offset in the indices, which are dense. */
static double draw_index(const kiln_pool_bwd_desc *desc, int64_t offset) {
    const kiln_pool_window *window = &desc->window;
    int64_t index = 0;
    for (int axis = 0; axis < desc->dx.rank - 2; axis++) {
        const int64_t length = desc->dx.lengths[axis + 2];
        const int64_t dilation = window->dilations[axis];
        const int64_t step = desc->indices.strides[axis + 2];
        const int64_t output = step == 0 ? 0 : offset / step % desc->indices.lengths[axis + 2];
        const int64_t start = output * window->strides[axis] - window->pads_begin[axis];
        const int64_t first = start < 0 ? (dilation - 1 - start) / dilation : 0;
        const int64_t fitting = (length - 1 - start) / dilation + 1;
        const int64_t end = fitting < window->lengths[axis] ? fitting : window->lengths[axis];
        const uint64_t bits = bench_random((uint64_t)axis, (uint64_t)offset);
        const int64_t tap = first + (int64_t)(bits % (uint64_t)(end - first));
        index = desc->index_kind == KILN_POOL_INDEX_PLANE ? index * length + start + tap * dilation
                                                          : index * window->lengths[axis] + tap;
    }
    return (double)index;
}

static void draw_indices(void *context, int64_t chunk) {
    const drawing *job = context;
    const int64_t first = chunk * DRAWS_AT_ONCE;
    for (int64_t offset = first; offset < first + DRAWS_AT_ONCE && offset < job->count; offset++) {
        kiln_reference_store(job->indices, job->desc.indices.dtype, offset,
                             draw_index(&job->desc, offset));
    }
}

static kiln_status derive_indices(const bench_problem *problem, void *const *data, uint32_t given,
                                  bench_init init) {
    (void)init;
    drawing job = {describe_bwd(problem), bench_derivable(problem, data, given, "indices"),
                   bench_stored_count(&bench_field(problem, "indices")->tensor)};
    if (job.indices != NULL) {
        kiln_reference_parallel((job.count + DRAWS_AT_ONCE - 1) / DRAWS_AT_ONCE, draw_indices,
                                &job);
    }
    return KILN_OK;
}

const bench_operation bench_pool_bwd = {
    .verb = "pool-bwd",
    .help = "    --shape and --dtype are dx's\n" BENCH_WINDOW_HELP
            "    --mode max|avg|min|sum (max)   --ceil   --exclude-pad\n"
            "    --indices window|plane (plane, for max and min)\n"
            "    --type indices=i32|i64|u8 (i32)\n",
    .instances = kiln_pool_bwd_operation,
    .parse = parse_bwd,
    .plan = make_bwd_plan,
    .run = run_bwd,
    .reference = reference_bwd,
    .derive_inputs = derive_indices,
};
