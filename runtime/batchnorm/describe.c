#include "batchnorm/describe.h"

#include "core/error.h"
#include "core/fields.h"
#include "core/function.h"
#include "core/plan.h"

#include <float.h>
#include <math.h>

kiln_status kiln_batchnorm_add_x(kiln_batchnorm_problem *problem, const kiln_tensor *x) {
    KILN_TRY(kiln_add_field(&problem->common, KILN_BN_X, x));
    KILN_TRY(kiln_check_rank("x", x, 2, KILN_BN_MAX_RANK));
    return kiln_check_floating("x", x);
}

kiln_status kiln_batchnorm_set_activation(kiln_batchnorm_problem *problem,
                                          kiln_batchnorm_activation activation,
                                          const kiln_function *function) {
    if (activation != KILN_BATCHNORM_IDENTITY && activation != KILN_BATCHNORM_RELU) {
        return kiln_invalid("activation is %d, which is no kiln_batchnorm_activation",
                            (int)activation);
    }
    if (activation == KILN_BATCHNORM_RELU && function != NULL) {
        return kiln_invalid(
            "activation is KILN_BATCHNORM_RELU, and function is %s; set only one of them",
            function->name);
    }
    function = activation == KILN_BATCHNORM_RELU ? &kiln_defined_function_relu : function;
    return kiln_find_activation(function != NULL ? function->name : NULL,
                                &problem->common.functions[0]);
}

/* A variance that Kiln computes may be 0, so epsilon must not vanish in the kernels' arithmetic.
 * The backward pass also takes a zeroed one, and then gives such a channel no gradient. */
static kiln_status check_epsilon(const kiln_batchnorm_problem *problem) {
    const bool is_f64 = problem->common.operands[KILN_BN_X].tensor.dtype == KILN_F64;
    const double least = is_f64 ? DBL_MIN : FLT_MIN;
    if (!isfinite(problem->epsilon) || problem->epsilon < 0) {
        return kiln_invalid("epsilon is %g; it must be finite and not negative", problem->epsilon);
    }
    const bool is_zeroed =
        problem->epsilon == 0 && problem->common.operands[KILN_BN_DY].name != NULL;
    if (problem->stats == KILN_STATS_RECOMPUTE && problem->epsilon < least && !is_zeroed) {
        return kiln_invalid("epsilon is %g, so a constant channel would give NaN; it must be at "
                            "least %g, and is usually 1e-5",
                            problem->epsilon, least);
    }
    return KILN_OK;
}

static kiln_status check_settings(const kiln_batchnorm_problem *problem) {
    if (problem->batch != KILN_BATCHNORM_LOCAL && problem->batch != KILN_BATCHNORM_ACROSS_DEVICES) {
        return kiln_invalid("batch is %d, which is no kiln_batchnorm_batch", (int)problem->batch);
    }
    if (!(problem->momentum >= 0 && problem->momentum <= 1)) {
        return kiln_invalid("momentum is %g; it must be from 0 to 1", problem->momentum);
    }
    return KILN_OK;
}

static kiln_status check_type(const kiln_operand *operand, kiln_dtype x_type) {
    const kiln_dtype dtype = operand->tensor.dtype;
    if (dtype != x_type && !(dtype == KILN_F32 && kiln_is_16_bit(x_type))) {
        return kiln_invalid("%s.dtype is %s; with %s x it must be %s%s", operand->name,
                            kiln_dtype_name(dtype), kiln_dtype_name(x_type),
                            kiln_dtype_name(x_type), kiln_is_16_bit(x_type) ? " or f32" : "");
    }
    return KILN_OK;
}

static kiln_status check_twin(const kiln_operand *operand, const kiln_operand *twin) {
    if (operand->tensor.dtype != twin->tensor.dtype) {
        return kiln_invalid("%s.dtype is %s; it must be %s's, which is %s", operand->name,
                            kiln_dtype_name(operand->tensor.dtype), twin->name,
                            kiln_dtype_name(twin->tensor.dtype));
    }
    return KILN_OK;
}

static kiln_status check_shapes_and_types(const kiln_problem *problem, int kept_rank,
                                          const int64_t *kept_lengths) {
    const kiln_tensor *x = &problem->operands[KILN_BN_X].tensor;
    for (int index = 0; index < problem->operand_count; index++) {
        const kiln_operand *operand = &problem->operands[index];
        if (operand->name == NULL) {
            continue;
        }
        KILN_TRY(check_type(operand, x->dtype));
        KILN_TRY(check_twin(operand, &problem->operands[KILN_BN_TWIN(index)]));
        KILN_TRY(KILN_BN_IS_DATA(index)
                     ? kiln_check_shape(operand->name, &operand->tensor, x->rank, x->lengths, "x")
                     : kiln_check_shape(operand->name, &operand->tensor, kept_rank, kept_lengths,
                                        "x without its reduced axes"));
    }
    return KILN_OK;
}

kiln_status kiln_batchnorm_complete(kiln_batchnorm_problem *problem, uint32_t reduce_axes,
                                    int sums) {
    kiln_problem *common = &problem->common;
    const kiln_tensor *x = &common->operands[KILN_BN_X].tensor;
    const uint32_t all_axes = (1U << x->rank) - 1;
    KILN_TRY(check_settings(problem));
    if ((reduce_axes & ~all_axes) != 0) {
        return kiln_invalid("reduce_axes is 0x%x, which names axis %d, but x has rank %d",
                            reduce_axes, 31 - __builtin_clz(reduce_axes), x->rank);
    }
    reduce_axes = reduce_axes != 0 ? reduce_axes : all_axes & ~2U;
    int64_t kept_lengths[KILN_MAX_RANK];
    int kept_rank = 0;
    for (int axis = 0; axis < x->rank; axis++) {
        if ((reduce_axes >> axis & 1) == 0) {
            kept_lengths[kept_rank++] = x->lengths[axis];
        }
    }
    KILN_TRY(check_shapes_and_types(common, kept_rank, kept_lengths));
    KILN_TRY(check_epsilon(problem));
    if (problem->batch == KILN_BATCHNORM_ACROSS_DEVICES) {
        /* In logical order, since the devices' layouts may differ. */
        kiln_tensor tensor;
        kept_lengths[kept_rank] = sums;
        KILN_TRY(kiln_tensor_packed(&tensor, KILN_F64, kept_rank + 1, kept_lengths,
                                    KILN_CHANNELS_FIRST));
        KILN_TRY(kiln_add_field(common, KILN_BN_SUMS, &tensor));
    }
    problem->has_residual = common->operands[KILN_BN_RESIDUAL].name != NULL ||
                            common->operands[KILN_BN_DRESIDUAL].name != NULL;
    common->types[0] = x->dtype;
    common->types[1] =
        problem->part == KILN_BN_WHOLE ? common->operands[KILN_BN_RESULT].tensor.dtype : x->dtype;
    common->rank = x->rank;
    kiln_add_setting(common, "reduce_axes", reduce_axes);
    kiln_add_setting(common, "stats", problem->stats);
    if (common->functions[0] == &kiln_defined_function_relu) {
        kiln_add_setting(common, "activation", KILN_BATCHNORM_RELU); /* as tuning files know it */
    } else {
        kiln_set_function(common, 0, common->functions[0]);
    }
    kiln_batchnorm_sort_axes(problem, reduce_axes);
    return KILN_OK;
}

static kiln_status check_batch(const kiln_plan *plan, const kiln_operation *operation,
                               bool is_half) {
    const kiln_problem *problem = NULL;
    KILN_TRY(kiln_plan_problem(plan, operation, &problem));
    if (is_half != (problem->operands[KILN_BN_SUMS].name != NULL)) {
        return kiln_invalid("plan is for a batch %s; use kiln_%s_run%s",
                            is_half ? "on one device" : "across devices", operation->name,
                            is_half ? "" : "_half");
    }
    return KILN_OK;
}

kiln_status kiln_batchnorm_run_whole(const kiln_plan *plan, const kiln_operation *operation,
                                     const kiln_call *call) {
    KILN_TRY(check_batch(plan, operation, false));
    return kiln_plan_run(plan, operation, call);
}

kiln_status kiln_batchnorm_run_half(const kiln_plan *plan, const kiln_operation *operation,
                                    kiln_batchnorm_half half, kiln_call *call) {
    KILN_TRY(check_batch(plan, operation, true));
    if (half != KILN_BATCHNORM_FIRST_HALF && half != KILN_BATCHNORM_SECOND_HALF) {
        return kiln_invalid("half is %d, which is no kiln_batchnorm_half", (int)half);
    }
    call->part = half;
    return kiln_plan_run(plan, operation, call);
}
