#include "bench/operations/batchnorm.h"

#include "bench/elements.h"

#include <strings.h>

static bool take_parameter_tensor(bench_flags *flags, bench_batchnorm *own) {
    kiln_dtype dtype = own->data.dtype == KILN_F64 ? KILN_F64 : KILN_F32;
    int64_t lengths[KILN_MAX_RANK];
    int rank = 0;
    for (int axis = 0; axis < own->data.rank; axis++) {
        if ((own->reduce_axes >> axis & 1) == 0) {
            lengths[rank++] = own->data.lengths[axis];
        }
    }
    return bench_take_dtype(flags, "--param-dtype", &dtype) &&
           bench_ok(kiln_tensor_packed(&own->parameter, dtype, rank, lengths, KILN_CHANNELS_FIRST));
}

static bool take_activation(bench_flags *flags, bench_batchnorm *own) {
    const char *name = "identity";
    BENCH_TRY(bench_take_text(flags, "--activation", &name));
    if (strcasecmp(name, "identity") != 0 &&
        kiln_function_find(name, &own->activation) != KILN_OK) {
        return bench_fail("--activation must be identity or a function: %s", kiln_last_error());
    }
    return true;
}

bool bench_parse_batchnorm(bench_flags *flags, bench_problem *problem) {
    bench_batchnorm *own = (bench_batchnorm *)problem->details;
    kiln_layout layout;
    own->epsilon = 1e-5;
    BENCH_TRY(bench_take_tensor(flags, &own->data, &layout));
    BENCH_TRY(bench_take_real(flags, "--epsilon", &own->epsilon));
    BENCH_TRY(take_activation(flags, own));
    own->reduce_axes = ((1U << own->data.rank) - 1) & ~2U;
    BENCH_TRY(bench_take_axes(flags, "--reduce-dims", own->data.rank, &own->reduce_axes));
    own->has_residual = bench_take_switch(flags, "--residual");
    BENCH_TRY(bench_add_operand(flags, problem, 0, "x", BENCH_INPUT, own->data));
    own->data.dtype = problem->operands[0].tensor.dtype;
    return take_parameter_tensor(flags, own);
}

bool bench_add_batchnorm_result(bench_flags *flags, bench_problem *problem, int index,
                                const char *name, int source) {
    const bench_batchnorm *own = (const bench_batchnorm *)problem->details;
    const bool is_in_place = bench_take_switch(flags, "--in-place");
    const bench_operand *old = &problem->operands[source];
    kiln_tensor tensor = is_in_place ? old->tensor : own->data;
    tensor.dtype = old->tensor.dtype;
    BENCH_TRY(bench_add_operand(flags, problem, index, name, BENCH_OUTPUT, tensor));
    problem->operands[index].home = is_in_place ? source : index;
    return true;
}

bool bench_add_batchnorm_residual(bench_flags *flags, bench_problem *problem, int index,
                                  const char *name, bench_role role, int result) {
    const bench_batchnorm *own = (const bench_batchnorm *)problem->details;
    kiln_tensor tensor = own->data;
    tensor.dtype = problem->operands[result].tensor.dtype;
    return !own->has_residual || bench_add_operand(flags, problem, index, name, role, tensor);
}

bool bench_add_batchnorm_parameter(bench_flags *flags, bench_problem *problem, int index,
                                   const char *name, bench_role role) {
    const bench_batchnorm *own = (const bench_batchnorm *)problem->details;
    return bench_add_operand(flags, problem, index, name, role, own->parameter);
}

bool bench_add_batchnorm_sums(bench_flags *flags, bench_problem *problem, int index, int count) {
    bench_batchnorm *own = (bench_batchnorm *)problem->details;
    if (!bench_take_switch(flags, "--across-devices")) {
        return true;
    }
    const int64_t length = bench_element_count(&own->parameter) * count;
    bench_operand *sums = &problem->operands[index];
    *sums = (bench_operand){.name = "sums", .role = BENCH_OUTPUT, .is_opaque = true, .home = index};
    problem->operand_count = index + 1;
    own->batch = KILN_BATCHNORM_ACROSS_DEVICES;
    return bench_ok(kiln_tensor_packed(&sums->tensor, KILN_F64, 1, &length, KILN_CHANNELS_FIRST));
}

void bench_transform(const kiln_tensor *tensor, void *data, double (*function)(double)) {
    for (int64_t index = 0; index < bench_stored_count(tensor); index++) {
        const double value = kiln_reference_load(data, tensor->dtype, index);
        kiln_reference_store(data, tensor->dtype, index, function(value));
    }
}

kiln_status bench_derive_running_var(const bench_problem *problem, void *const *data,
                                     uint32_t given, bench_init init) {
    (void)init;
    for (int index = 0; index < problem->operand_count; index++) {
        const bench_operand *operand = &problem->operands[index];
        if (operand->name != NULL && strcmp(operand->name, "running_var") == 0 &&
            (given >> index & 1) == 0) {
            bench_transform(&operand->tensor, data[index], fabs);
        }
    }
    return KILN_OK;
}
