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
    BENCH_TRY(bench_add_field(flags, problem, "x", own->data));
    own->data.dtype = bench_field(problem, "x")->tensor.dtype;
    return take_parameter_tensor(flags, own);
}

bool bench_add_batchnorm_result(bench_flags *flags, bench_problem *problem, const char *name,
                                const char *source) {
    const bench_batchnorm *own = (const bench_batchnorm *)problem->details;
    const bool is_in_place = bench_take_switch(flags, "--in-place");
    const bench_operand *old = bench_field(problem, source);
    kiln_tensor tensor = is_in_place ? old->tensor : own->data;
    tensor.dtype = old->tensor.dtype;
    BENCH_TRY(bench_add_field(flags, problem, name, tensor));
    if (is_in_place) {
        problem->operands[bench_field_number(problem, name)].home = old->home;
    }
    return true;
}

bool bench_add_batchnorm_residual(bench_flags *flags, bench_problem *problem, const char *name,
                                  const char *result) {
    const bench_batchnorm *own = (const bench_batchnorm *)problem->details;
    kiln_tensor tensor = own->data;
    tensor.dtype = bench_field(problem, result)->tensor.dtype;
    return !own->has_residual || bench_add_field(flags, problem, name, tensor);
}

bool bench_add_batchnorm_sums(bench_flags *flags, bench_problem *problem, int count) {
    bench_batchnorm *own = (bench_batchnorm *)problem->details;
    if (!bench_take_switch(flags, "--across-devices")) {
        return true;
    }
    const int64_t length = bench_element_count(&own->parameter) * count;
    const int index = bench_field_number(problem, "sums");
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
    void *variances = bench_derivable(problem, data, given, "running_var");
    if (variances != NULL) {
        bench_transform(&bench_field(problem, "running_var")->tensor, variances, fabs);
    }
    return KILN_OK;
}
