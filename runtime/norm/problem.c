#include "norm/problem.h"

#include "core/arithmetic.h"
#include "core/fields.h"

#include <float.h>
#include <inttypes.h>

static bool is_statistic(int operand) {
    return operand >= KILN_NORM_MEAN;
}

static kiln_status check_groups(const kiln_norm_settings *settings, const kiln_tensor *x) {
    if (settings->reduce_axes != 0) {
        return kiln_invalid("reduce_axes is 0x%x, but it is for layer norm; leave it 0",
                            settings->reduce_axes);
    }
    if (settings->groups < 1) {
        return kiln_invalid("groups is %" PRId64 "; it must be at least 1", settings->groups);
    }
    if (x->lengths[1] % settings->groups != 0 || settings->groups > kiln_max(x->lengths[1], 1)) {
        return kiln_invalid("groups is %" PRId64 ", which does not divide x's %" PRId64 " channels",
                            settings->groups, x->lengths[1]);
    }
    return KILN_OK;
}

static kiln_status check_reduced_axes(kiln_norm_settings *settings, const kiln_tensor *x) {
    if (settings->groups != 0) {
        return kiln_invalid("groups is %" PRId64 ", but it is for group norm; leave it 0",
                            settings->groups);
    }
    if (settings->reduce_axes >> x->rank != 0) {
        return kiln_invalid("reduce_axes is 0x%x, which names axis %d, but x has rank %d",
                            settings->reduce_axes, 31 - __builtin_clz(settings->reduce_axes),
                            x->rank);
    }
    if (settings->reduce_axes == 0) {
        settings->reduce_axes = 1U << (x->rank - 1);
    }
    return KILN_OK;
}

static kiln_status check_settings(kiln_norm_settings *settings, const kiln_tensor *tensors) {
    const kiln_tensor *x = &tensors[KILN_NORM_X];
    const double least = x->dtype == KILN_F64 ? DBL_MIN : FLT_MIN;
    const double most = x->dtype == KILN_F64 ? DBL_MAX : FLT_MAX;
    if (settings->kind != KILN_NORM_CENTERED && settings->kind != KILN_NORM_RMS) {
        return kiln_invalid("kind is %d, which is no kiln_norm_kind", (int)settings->kind);
    }
    if (settings->kind == KILN_NORM_RMS && tensors[KILN_NORM_MEAN].dtype != KILN_NO_DTYPE) {
        return kiln_invalid("mean is described, but an RMS norm has none; leave it zeroed");
    }
    if (settings->kind == KILN_NORM_CENTERED && settings->is_backward) {
        KILN_TRY(kiln_check_tensor("mean", &tensors[KILN_NORM_MEAN]));
    }
    if (!settings->is_backward && !(settings->epsilon >= least && settings->epsilon <= most)) {
        return kiln_invalid(
            "epsilon is %g; it must be from %.2g to %.2g, or a constant group would "
            "give NaN. 1e-5 is usual",
            settings->epsilon, least, most);
    }
    return settings->is_layer_norm ? check_reduced_axes(settings, x) : check_groups(settings, x);
}

static kiln_status check_type(const kiln_operand *operand, kiln_dtype x_type, bool is_statistic) {
    const kiln_dtype dtype = operand->tensor.dtype;
    const kiln_dtype widest = x_type == KILN_F64 ? KILN_F64 : KILN_F32;
    const bool may_be_narrow = widest == KILN_F32 && !is_statistic;
    if (dtype != widest && !(may_be_narrow && kiln_is_16_bit(dtype))) {
        return kiln_invalid("%s.dtype is %s; with %s x it must be %s%s", operand->name,
                            kiln_dtype_name(dtype), kiln_dtype_name(x_type),
                            may_be_narrow ? "f16, bf16 or " : "", kiln_dtype_name(widest));
    }
    return KILN_OK;
}

static kiln_status check_shape(const kiln_norm_problem *problem, int index) {
    const kiln_norm_settings *settings = &problem->settings;
    const kiln_operand *operand = &problem->common.operands[index];
    const kiln_tensor *x = &problem->common.operands[KILN_NORM_X].tensor;
    if (index < KILN_NORM_DATA) {
        return kiln_check_shape(operand->name, &operand->tensor, x->rank, x->lengths, "x");
    }
    if (!settings->is_layer_norm) {
        const int64_t statistics[] = {x->lengths[0], settings->groups};
        return is_statistic(index) ? kiln_check_shape(operand->name, &operand->tensor, 2,
                                                      statistics, "x's samples by the groups")
                                   : kiln_check_shape(operand->name, &operand->tensor, 1,
                                                      &x->lengths[1], "x's channels");
    }
    int64_t lengths[KILN_MAX_RANK];
    int rank = 0;
    for (int axis = 0; axis < x->rank; axis++) {
        if ((settings->reduce_axes >> axis & 1) != is_statistic(index)) {
            lengths[rank++] = x->lengths[axis];
        }
    }
    return kiln_check_shape(operand->name, &operand->tensor, rank, lengths,
                            is_statistic(index) ? "x without its reduced axes"
                                                : "x's reduced axes");
}

/* Axis `data` of x, with the axis of the parameters and of the statistics that goes with it, or -1.
 */
static kiln_norm_axis make_axis(const kiln_problem *problem, int data, int parameter,
                                int statistic) {
    kiln_norm_axis axis = {
        .length = problem->operands[KILN_NORM_X].tensor.lengths[data],
        .kind =
            (parameter >= 0 ? KILN_NORM_PARAMETERS : 0) | (statistic < 0 ? KILN_NORM_REDUCED : 0),
    };
    for (int operand = 0; operand < KILN_NORM_OPERANDS; operand++) {
        const int own = operand < KILN_NORM_DATA ? data
                        : is_statistic(operand)  ? statistic
                                                 : parameter;
        axis.strides[operand] = own >= 0 ? problem->operands[operand].tensor.strides[own] : 0;
    }
    return axis;
}

static void insert_axis(kiln_norm_axes *axes, kiln_norm_axis axis) {
    *((axis.kind & KILN_NORM_REDUCED) != 0 ? &axes->values : &axes->groups) *= axis.length;
    *((axis.kind & KILN_NORM_PARAMETERS) != 0 ? &axes->parameters : &axes->uses) *= axis.length;
    if (axis.length == 1) {
        return;
    }
    int place = axes->count++;
    for (; place > 0 && kiln_abs(axes->at[place - 1].strides[KILN_NORM_X]) >=
                            kiln_abs(axis.strides[KILN_NORM_X]);
         place--) {
        axes->at[place] = axes->at[place - 1];
    }
    axes->at[place] = axis;
}

static void list_group_norm_axes(kiln_norm_problem *problem) {
    const kiln_problem *common = &problem->common;
    kiln_norm_axis group = make_axis(common, 1, 0, 1);
    kiln_norm_axis inner = make_axis(common, 1, 0, -1);
    group.length = problem->settings.groups;
    inner.length /= group.length;
    for (int operand = 0; operand < KILN_NORM_MEAN; operand++) {
        group.strides[operand] *= inner.length;
    }
    insert_axis(&problem->axes, make_axis(common, 0, -1, 0));
    insert_axis(&problem->axes, group);
    insert_axis(&problem->axes, inner);
    for (int axis = 2; axis < common->rank; axis++) {
        insert_axis(&problem->axes, make_axis(common, axis, -1, -1));
    }
}

static void list_layer_norm_axes(kiln_norm_problem *problem) {
    int reduced = 0;
    for (int axis = 0; axis < problem->common.rank; axis++) {
        if ((problem->settings.reduce_axes >> axis & 1) != 0) {
            insert_axis(&problem->axes, make_axis(&problem->common, axis, reduced++, -1));
        } else {
            insert_axis(&problem->axes, make_axis(&problem->common, axis, -1, axis - reduced));
        }
    }
}

static bool continues(const kiln_norm_axis *fast, const kiln_norm_axis *slow) {
    bool does = fast->kind == slow->kind && fast->length > 0;
    for (int operand = 0; operand < KILN_NORM_OPERANDS && does; operand++) {
        does = slow->strides[operand] == fast->strides[operand] * fast->length;
    }
    return does;
}

static void join_axes(kiln_norm_axes *axes) {
    int count = 0;
    for (int index = 0; index < axes->count; index++) {
        if (count > 0 && continues(&axes->at[count - 1], &axes->at[index])) {
            axes->at[count - 1].length *= axes->at[index].length;
        } else {
            axes->at[count++] = axes->at[index];
        }
    }
    axes->count = count;
}

static bool is_packed(const kiln_norm_axis *fast, const kiln_norm_axis *slow, int operand) {
    return (fast->length == 1 || fast->strides[operand] == 1) &&
           (slow->length == 1 || slow->strides[operand] == fast->length);
}

static void find_simple_axes(kiln_norm_problem *problem) {
    kiln_norm_axis *simple = problem->simple;
    problem->is_simple = true;
    for (int kind = 0; kind < KILN_NORM_KINDS; kind++) {
        simple[kind].length = 1;
    }
    for (int index = 0; index < problem->axes.count; index++) {
        const kiln_norm_axis *axis = &problem->axes.at[index];
        problem->is_simple &= simple[axis->kind].length == 1;
        simple[axis->kind] = *axis;
    }
    for (int operand = KILN_NORM_DATA; operand < KILN_NORM_OPERANDS; operand++) {
        problem->is_simple &=
            !kiln_norm_has(problem, operand) ||
            (is_statistic(operand)
                 ? is_packed(&simple[KILN_NORM_GROUP], &simple[KILN_NORM_BATCH], operand)
                 : is_packed(&simple[KILN_NORM_INNER], &simple[KILN_NORM_GROUP], operand));
    }
}

static void set_key(kiln_norm_problem *problem) {
    kiln_problem *common = &problem->common;
    const kiln_norm_settings *settings = &problem->settings;
    common->types[0] = common->operands[KILN_NORM_X].tensor.dtype;
    common->types[1] =
        common->operands[settings->is_backward ? KILN_NORM_DY : KILN_NORM_RESULT].tensor.dtype;
    common->rank = common->operands[KILN_NORM_X].tensor.rank;
    kiln_add_setting(common, "groups", settings->groups);
    kiln_add_setting(common, "reduce_axes", settings->reduce_axes);
    kiln_add_setting(common, "kind", settings->kind);
    kiln_set_function(common, 0, settings->activation);
}

kiln_status kiln_norm_describe(kiln_norm_problem *problem, kiln_norm_settings settings,
                               const kiln_tensor *tensors) {
    const kiln_tensor *x = &tensors[KILN_NORM_X];
    KILN_TRY(kiln_check_tensor("x", x));
    KILN_TRY(kiln_check_rank("x", x, 2, KILN_NORM_MAX_RANK));
    KILN_TRY(kiln_check_floating("x", x));
    KILN_TRY(check_settings(&settings, tensors));
    *problem = (kiln_norm_problem){
        .common.operation = settings.operation,
        .settings = settings,
        .axes = {.groups = 1, .values = 1, .parameters = 1, .uses = 1},
    };
    for (int operand = 0; operand < KILN_NORM_OPERANDS; operand++) {
        KILN_TRY(kiln_add_field(&problem->common, operand, &tensors[operand]));
        if (kiln_norm_has(problem, operand)) {
            KILN_TRY(
                check_type(&problem->common.operands[operand], x->dtype, is_statistic(operand)));
            KILN_TRY(check_shape(problem, operand));
        }
    }
    set_key(problem);
    if (settings.is_layer_norm) {
        list_layer_norm_axes(problem);
    } else {
        list_group_norm_axes(problem);
    }
    join_axes(&problem->axes);
    find_simple_axes(problem);
    return KILN_OK;
}

int64_t kiln_norm_bytes_of_first(const kiln_norm_problem *problem, int operands) {
    int64_t bytes = 0;
    for (int operand = 0; operand < operands; operand++) {
        bytes += kiln_norm_element_bytes(problem, operand);
    }
    return bytes;
}

kiln_norm_operands kiln_norm_operands_of(const kiln_norm_problem *problem,
                                         const kiln_schedule *schedule) {
    const bool is_rms = problem->settings.kind == KILN_NORM_RMS;
    kiln_norm_operands operands = {
        .activation = schedule->choices[0],
        .is_rms = is_rms,
        .is_lone = problem->axes.values == 1 && !is_rms,
        .epsilon = problem->settings.epsilon,
        .share = 1 / (double)kiln_max(problem->axes.values, 1),
    };
    for (int operand = 0; operand < KILN_NORM_OPERANDS; operand++) {
        operands.dtypes[operand] = problem->common.operands[operand].tensor.dtype;
    }
    return operands;
}
