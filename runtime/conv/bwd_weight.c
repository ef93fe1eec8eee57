/* The public functions of the weight gradient, and the checks of its descriptor. */
#include "conv/weights/layout/channels_last.h"
#include "core/plan.h"

#include <inttypes.h>
#include <string.h>

extern const kiln_operation kiln_conv_bwd_weight_table;

const kiln_operation *kiln_conv_bwd_weight_operation(void) {
    return &kiln_conv_bwd_weight_table;
}

static kiln_status add_operands(kiln_problem *problem, const kiln_conv_bwd_weight_desc *desc) {
    KILN_TRY(kiln_add_input(problem, KILN_CONV_X, "x", &desc->x));
    KILN_TRY(kiln_check_rank("x", &desc->x, 3, 2 + KILN_CONV_MAX_AXES));
    KILN_TRY(kiln_add_input(problem, KILN_CONV_DY, "dy", &desc->dy));
    KILN_TRY(kiln_add_output(problem, KILN_CONV_DW, "dw", &desc->dw, 0));
    for (int index = KILN_CONV_DY; index <= KILN_CONV_DW; index++) {
        const kiln_operand *operand = &problem->operands[index];
        if (operand->tensor.rank != desc->x.rank) {
            return kiln_invalid("%s.rank is %d, but x has rank %d", operand->name,
                                operand->tensor.rank, desc->x.rank);
        }
    }
    return KILN_OK;
}

static kiln_status check_types(const kiln_conv_bwd_weight_desc *desc) {
    const kiln_dtype dtype = desc->x.dtype;
    if (!kiln_is_16_bit(dtype) && dtype != KILN_F32) {
        return kiln_invalid("x.dtype is %s; it must be f16, bf16 or f32", kiln_dtype_name(dtype));
    }
    if (desc->dy.dtype != dtype) {
        return kiln_invalid("dy.dtype is %s; it must be x's, which is %s",
                            kiln_dtype_name(desc->dy.dtype), kiln_dtype_name(dtype));
    }
    if (desc->dw.dtype != dtype && desc->dw.dtype != KILN_F32) {
        return kiln_invalid("dw.dtype is %s; with %s x it must be %s%s",
                            kiln_dtype_name(desc->dw.dtype), kiln_dtype_name(dtype),
                            kiln_dtype_name(dtype), dtype != KILN_F32 ? " or f32" : "");
    }
    return KILN_OK;
}

static kiln_status check_channels(const kiln_conv_bwd_weight_desc *desc) {
    const int64_t channels = desc->x.lengths[1];
    const int64_t filters = desc->dw.lengths[0];
    if (desc->groups < 0) {
        return kiln_invalid("groups is %" PRId64 "; it cannot be negative", desc->groups);
    }
    if (channels % desc->groups != 0 || filters % desc->groups != 0) {
        return kiln_invalid("groups is %" PRId64 ", but must divide x's %" PRId64
                            " channels and dw's %" PRId64 " filters",
                            desc->groups, channels, filters);
    }
    if (desc->dw.lengths[1] != channels / desc->groups) {
        return kiln_invalid("dw.lengths[1] is %" PRId64 ", but x has %" PRId64
                            " channels in each group",
                            desc->dw.lengths[1], channels / desc->groups);
    }
    return KILN_OK;
}

static kiln_status check_setting(const char *name, const int64_t *values, int axis, int least) {
    if (values[axis] < least || values[axis] > INT32_MAX) {
        return kiln_invalid("%s[%d] is %" PRId64 "; it must be %d to %d", name, axis, values[axis],
                            least, INT32_MAX);
    }
    return KILN_OK;
}

static kiln_status count_outputs(const kiln_conv_bwd_weight_desc *desc, int axis,
                                 int64_t *outputs) {
    KILN_TRY(check_setting("strides", desc->strides, axis, 1));
    KILN_TRY(check_setting("dilations", desc->dilations, axis, 1));
    KILN_TRY(check_setting("pads", desc->pads, axis, 0));
    KILN_TRY(check_setting("pads_end", desc->pads_end, axis, 0));
    const int64_t window = desc->dw.lengths[2 + axis];
    const int64_t dilation = desc->dilations[axis];
    const int64_t padded = desc->x.lengths[2 + axis] + desc->pads[axis] + desc->pads_end[axis];
    if (window == 0) {
        return kiln_invalid("dw.lengths[%d] is 0, but a window needs a tap", 2 + axis);
    }
    if (padded == 0 || window - 1 > (padded - 1) / dilation) {
        return kiln_invalid("dw.lengths[%d] is %" PRId64 ": with dilation %" PRId64
                            " that window does not fit in x's padded length of %" PRId64,
                            2 + axis, window, dilation, padded);
    }
    *outputs = (padded - 1 - (window - 1) * dilation) / desc->strides[axis] + 1;
    return KILN_OK;
}

static kiln_status check_desc(const kiln_conv_bwd_weight_desc *desc) {
    KILN_TRY(check_types(desc));
    KILN_TRY(check_channels(desc));
    if (desc->accumulate != 0 && desc->accumulate != 1) {
        return kiln_invalid("accumulate is %" PRId64 "; it must be 0 or 1", desc->accumulate);
    }
    int64_t lengths[KILN_MAX_RANK] = {desc->x.lengths[0], desc->dw.lengths[0]};
    for (int axis = 0; axis < desc->x.rank - 2; axis++) {
        KILN_TRY(count_outputs(desc, axis, &lengths[2 + axis]));
    }
    return kiln_check_shape("dy", &desc->dy, desc->x.rank, lengths, "the convolution's output");
}

static void fill_defaults(kiln_conv_bwd_weight_desc *desc) {
    desc->groups += desc->groups == 0;
    for (int axis = 0; axis < KILN_CONV_MAX_AXES; axis++) {
        desc->dilations[axis] += desc->dilations[axis] == 0;
    }
}

static void add_settings(kiln_problem *problem, const kiln_conv_bwd_weight_desc *desc) {
    for (int axis = 0; axis < desc->x.rank - 2; axis++) {
        kiln_add_setting(problem, "stride", desc->strides[axis]);
        kiln_add_setting(problem, "dilation", desc->dilations[axis]);
        kiln_add_setting(problem, "pad", desc->pads[axis]);
    }
    kiln_add_setting(problem, "accumulate", desc->accumulate);
}

kiln_status kiln_conv_bwd_weight_plan(const kiln_conv_bwd_weight_desc *desc,
                                      const kiln_plan_options *options, kiln_plan **plan) {
    kiln_conv_bwd_weight_desc known;
    kiln_conv_problem problem = {.common.operation = &kiln_conv_bwd_weight_table};
    KILN_TRY(kiln_plan_begin(plan));
    KILN_TRY(kiln_read_struct("desc", desc,
                              KILN_SIZE_THROUGH(kiln_conv_bwd_weight_desc, accumulate), &known,
                              sizeof known));
    fill_defaults(&known);
    KILN_TRY(add_operands(&problem.common, &known));
    KILN_TRY(check_desc(&known));
    problem.common.types[0] = known.x.dtype;
    problem.common.rank = known.x.rank;
    add_settings(&problem.common, &known);
    kiln_conv_describe(&problem, &known);
    kiln_conv_repackings repackings;
    memset(repackings.is_known, 0, sizeof repackings.is_known);
    problem.repackings = &repackings;
    return kiln_plan_create(&problem.common, options, plan);
}

kiln_status kiln_conv_bwd_weight_run(const kiln_plan *plan,
                                     const kiln_conv_bwd_weight_buffers *buffers, void *workspace,
                                     size_t workspace_bytes, kiln_stream stream) {
    kiln_conv_bwd_weight_buffers known;
    KILN_TRY(kiln_read_struct("buffers", buffers,
                              KILN_SIZE_THROUGH(kiln_conv_bwd_weight_buffers, dw), &known,
                              sizeof known));
    const kiln_call call = {
        .buffers = {[KILN_CONV_X] = (void *)known.x,
                    [KILN_CONV_DY] = (void *)known.dy,
                    [KILN_CONV_DW] = known.dw},
        .workspace = workspace,
        .workspace_bytes = workspace_bytes,
        .stream = stream,
    };
    return kiln_plan_run(plan, &kiln_conv_bwd_weight_table, &call);
}
