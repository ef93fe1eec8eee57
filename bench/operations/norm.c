/* The four verbs of group and layer norm. */
#include "bench/problem.h"

#include <inttypes.h>
#include <kiln/reference/norm.h>
#include <strings.h>

typedef struct details {
    bool is_layer_norm, is_backward;
    int64_t groups;
    uint32_t reduce_axes;
    kiln_norm_kind kind;
    const kiln_function *activation;
    double epsilon;
    kiln_tensor data, parameter, statistic; /* before --type and --strides */
} details;

static const details *details_of(const bench_problem *problem) {
    return (const details *)problem->details;
}

static bool take_activation(bench_flags *flags, details *own) {
    const char *name = "identity";
    BENCH_TRY(bench_take_text(flags, "--activation", &name));
    return strcasecmp(name, "identity") == 0 ||
           kiln_function_find(name, &own->activation) == KILN_OK ||
           bench_fail("--activation: %s", kiln_last_error());
}

static bool take_shapes(bench_flags *flags, details *own) {
    const kiln_tensor *x = &own->data;
    const kiln_dtype widest = x->dtype == KILN_F64 ? KILN_F64 : KILN_F32;
    kiln_tensor parameter = {widest, 1, {x->lengths[1]}, {0}};
    kiln_tensor statistic = {widest, 2, {x->lengths[0], 1}, {0}};
    if (own->is_layer_norm) {
        own->reduce_axes = 1U << x->rank >> 1;
        BENCH_TRY(bench_take_axes(flags, "--reduce-dims", x->rank, &own->reduce_axes));
        parameter.rank = statistic.rank = 0;
        for (int axis = 0; axis < x->rank; axis++) {
            kiln_tensor *owner = (own->reduce_axes >> axis & 1) != 0 ? &parameter : &statistic;
            owner->lengths[owner->rank++] = x->lengths[axis];
        }
    } else {
        BENCH_TRY(bench_take_integer(flags, "--groups", 1, INT64_MAX, &statistic.lengths[1]));
        own->groups = statistic.lengths[1];
    }
    return bench_take_dtype(flags, "--param-dtype", &parameter.dtype) &&
           bench_ok(kiln_tensor_packed(&own->parameter, parameter.dtype, parameter.rank,
                                       parameter.lengths, KILN_CHANNELS_FIRST)) &&
           bench_ok(kiln_tensor_packed(&own->statistic, widest, statistic.rank, statistic.lengths,
                                       KILN_CHANNELS_FIRST));
}

static bool add_if(bool is_wanted, bench_flags *flags, bench_problem *problem, const char *name,
                   kiln_tensor tensor) {
    return !is_wanted || bench_add_field(flags, problem, name, tensor);
}

/* y or dx. With --in-place it is written over x or dy. */
static bool add_result(bench_flags *flags, bench_problem *problem) {
    const details *own = details_of(problem);
    const char *name = own->is_backward ? "dx" : "y";
    if (!bench_take_switch(flags, "--in-place")) {
        return bench_add_field(flags, problem, name, own->data);
    }
    const bench_operand *old = bench_field(problem, own->is_backward ? "dy" : "x");
    BENCH_TRY(bench_add_field(flags, problem, name, old->tensor));
    problem->operands[bench_field_number(problem, name)].home = old->home;
    return true;
}

static bool add_operands(bench_flags *flags, bench_problem *problem) {
    const details *own = details_of(problem);
    const bool is_backward = own->is_backward;
    const bool is_centered = own->kind == KILN_NORM_CENTERED;
    const bool has_scale = !bench_take_switch(flags, "--no-scale");
    const bool has_bias = !bench_take_switch(flags, "--no-bias") && is_centered;
    const bool has_residual = bench_take_switch(flags, "--residual");
    const bool has_statistics = is_backward || !bench_take_switch(flags, "--no-saved-stats");
    const bool finds_z = !is_backward || own->activation != NULL;
    return add_if(is_backward, flags, problem, "dy", own->data) &&
           add_if(has_residual && finds_z, flags, problem, "residual", own->data) &&
           add_if(has_scale, flags, problem, "scale", own->parameter) &&
           add_if(has_bias && finds_z, flags, problem, "bias", own->parameter) &&
           add_if(has_statistics && is_centered, flags, problem, "mean", own->statistic) &&
           add_if(has_statistics, flags, problem, "inv_std", own->statistic) &&
           add_result(flags, problem) &&
           add_if(is_backward && has_residual, flags, problem, "dresidual", own->data) &&
           add_if(is_backward && has_scale, flags, problem, "dscale", own->parameter) &&
           add_if(is_backward && has_bias, flags, problem, "dbias", own->parameter);
}

static bool parse(bench_flags *flags, bench_problem *problem) {
    const char *verb = problem->operation->verb;
    details *own = (details *)problem->details;
    kiln_layout layout;
    *own = (details){
        .is_layer_norm = strstr(verb, "layer") != NULL,
        .is_backward = strstr(verb, "bwd") != NULL,
        .kind = bench_take_switch(flags, "--rms") ? KILN_NORM_RMS : KILN_NORM_CENTERED,
        .epsilon = 1e-5,
    };
    BENCH_TRY(bench_take_tensor(flags, &own->data, &layout));
    BENCH_TRY(bench_take_real(flags, "--epsilon", &own->epsilon) && take_activation(flags, own));
    BENCH_TRY(bench_add_field(flags, problem, "x", own->data));
    own->data.dtype = bench_field(problem, "x")->tensor.dtype;
    return take_shapes(flags, own) && add_operands(flags, problem);
}

static kiln_norm_fwd_desc describe_forward(const bench_problem *problem) {
    const details *own = details_of(problem);
    kiln_norm_fwd_desc desc = {
        .size = sizeof desc,
        .groups = own->groups,
        .reduce_axes = own->reduce_axes,
        .kind = own->kind,
        .activation = own->activation != NULL ? own->activation->name : NULL,
        .epsilon = own->epsilon,
    };
    bench_set_tensors(problem, &desc);
    return desc;
}

static kiln_norm_bwd_desc describe_backward(const bench_problem *problem) {
    const details *own = details_of(problem);
    kiln_norm_bwd_desc desc = {
        .size = sizeof desc,
        .groups = own->groups,
        .reduce_axes = own->reduce_axes,
        .kind = own->kind,
        .activation = own->activation != NULL ? own->activation->name : NULL,
    };
    bench_set_tensors(problem, &desc);
    return desc;
}

static kiln_norm_fwd_buffers name_forward(const bench_problem *problem, void *const *pointers) {
    kiln_norm_fwd_buffers buffers = {.size = sizeof buffers};
    bench_set_buffers(problem, pointers, &buffers);
    return buffers;
}

static kiln_norm_bwd_buffers name_backward(const bench_problem *problem, void *const *pointers) {
    kiln_norm_bwd_buffers buffers = {.size = sizeof buffers};
    bench_set_buffers(problem, pointers, &buffers);
    return buffers;
}

static kiln_status plan_forward(const bench_problem *problem, const kiln_plan_options *options,
                                kiln_plan **plan) {
    const kiln_norm_fwd_desc desc = describe_forward(problem);
    return (details_of(problem)->is_layer_norm ? kiln_layernorm_fwd_plan
                                               : kiln_groupnorm_fwd_plan)(&desc, options, plan);
}

static kiln_status plan_backward(const bench_problem *problem, const kiln_plan_options *options,
                                 kiln_plan **plan) {
    const kiln_norm_bwd_desc desc = describe_backward(problem);
    return (details_of(problem)->is_layer_norm ? kiln_layernorm_bwd_plan
                                               : kiln_groupnorm_bwd_plan)(&desc, options, plan);
}

static kiln_status run_forward(const bench_problem *problem, const kiln_plan *plan,
                               void *const *pointers, void *workspace, size_t workspace_bytes,
                               kiln_stream stream) {
    const kiln_norm_fwd_buffers buffers = name_forward(problem, pointers);
    return (details_of(problem)->is_layer_norm ? kiln_layernorm_fwd_run : kiln_groupnorm_fwd_run)(
        plan, &buffers, workspace, workspace_bytes, stream);
}

static kiln_status run_backward(const bench_problem *problem, const kiln_plan *plan,
                                void *const *pointers, void *workspace, size_t workspace_bytes,
                                kiln_stream stream) {
    const kiln_norm_bwd_buffers buffers = name_backward(problem, pointers);
    return (details_of(problem)->is_layer_norm ? kiln_layernorm_bwd_run : kiln_groupnorm_bwd_run)(
        plan, &buffers, workspace, workspace_bytes, stream);
}

static kiln_status forward_reference(const bench_problem *problem, void *const *data) {
    const kiln_norm_fwd_desc desc = describe_forward(problem);
    const kiln_norm_fwd_buffers buffers = name_forward(problem, data);
    return kiln_reference_norm_fwd(&desc, details_of(problem)->activation, &buffers);
}

static kiln_status backward_reference(const bench_problem *problem, void *const *data) {
    const kiln_norm_bwd_desc desc = describe_backward(problem);
    const kiln_norm_bwd_buffers buffers = name_backward(problem, data);
    return kiln_reference_norm_bwd(&desc, details_of(problem)->activation, &buffers);
}

/* Saved statistics are x's own. */
static kiln_status derive_statistics(const bench_problem *problem, void *const *data,
                                     uint32_t given, bench_init init) {
    const kiln_norm_bwd_desc desc = describe_backward(problem);
    (void)init;
    return kiln_reference_norm_statistics(&desc, details_of(problem)->epsilon,
                                          name_backward(problem, data).x,
                                          bench_derivable(problem, data, given, "mean"),
                                          bench_derivable(problem, data, given, "inv_std"));
}

#define COMMON_HELP                                                                                \
    "   --epsilon E (1e-5)   --rms (no mean, bias or dbias)\n"                                     \
    "    --activation FUNCTION   --residual (added before it)   --no-scale   --no-bias\n"          \
    "    --param-dtype DTYPE (f32; f64 for f64)"
#define FORWARD(cut)                                                                               \
    .help = "    " cut COMMON_HELP "   --no-saved-stats   --in-place (y over x)\n",                \
    .parse = parse, .plan = plan_forward, .run = run_forward, .reference = forward_reference
#define BACKWARD(cut)                                                                              \
    .help = "    " cut COMMON_HELP "   --in-place (dx over dy)\n", .parse = parse,                 \
    .plan = plan_backward, .run = run_backward, .reference = backward_reference,                   \
    .derive_inputs = derive_statistics

const bench_operation bench_groupnorm_fwd = {
    .verb = "groupnorm-fwd", .instances = kiln_groupnorm_fwd_operation, FORWARD("--groups G (1)")};
const bench_operation bench_groupnorm_bwd = {
    .verb = "groupnorm-bwd", .instances = kiln_groupnorm_bwd_operation, BACKWARD("--groups G (1)")};
const bench_operation bench_layernorm_fwd = {.verb = "layernorm-fwd",
                                             .instances = kiln_layernorm_fwd_operation,
                                             FORWARD("--reduce-dims A,... (the last)")};
const bench_operation bench_layernorm_bwd = {.verb = "layernorm-bwd",
                                             .instances = kiln_layernorm_bwd_operation,
                                             BACKWARD("--reduce-dims A,... (the last)")};
