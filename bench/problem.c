#include "bench/problem.h"

#include "bench/elements.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

const bench_operation *bench_find_operation(const char *verb) {
    char known[512] = "";
    for (const bench_operation *const *operation = bench_operations; *operation; operation++) {
        if (strcasecmp(verb, (*operation)->verb) == 0) {
            return *operation;
        }
        snprintf(known + strlen(known), sizeof known - strlen(known), " %s", (*operation)->verb);
    }
    bench_set_message("unknown operation '%.80s'; use one of:%s", verb, known);
    return NULL;
}

bool bench_parse_problem(bench_flags *flags, bench_problem *problem) {
    const char *verb = bench_take_positional(flags);
    *problem = (bench_problem){.operation = bench_find_operation(verb != NULL ? verb : "")};
    return problem->operation != NULL && problem->operation->parse(flags, problem);
}

double bench_least_bytes(const bench_problem *problem) {
    double bytes = 0;
    for (int index = 0; index < problem->operand_count; index++) {
        const bench_operand *operand = &problem->operands[index];
        bytes += (double)bench_stored_count(&operand->tensor) *
                 (double)kiln_dtype_size(operand->tensor.dtype) * (operand->is_accumulated ? 2 : 1);
    }
    return problem->least_bytes > 0 ? problem->least_bytes : bytes;
}

static bool parse_dtype(const char *name, const char *text, kiln_dtype *dtype) {
    int index = 0;
    BENCH_TRY(text == NULL ||
              bench_parse_choice(name, text, "f16|bf16|f32|f64|u8|i32|i64", &index));
    *dtype = text != NULL ? (kiln_dtype)(KILN_F16 + index) : *dtype;
    return true;
}

bool bench_take_dtype(bench_flags *flags, const char *name, kiln_dtype *dtype) {
    const char *text = NULL;
    return bench_take_text(flags, name, &text) && parse_dtype(name, text, dtype);
}

bool bench_take_layout(bench_flags *flags, const char *name, int rank, kiln_layout *layout) {
    /* Pairs of channels-first and channels-last: for any rank, then for ranks 3, 4, 5 and 2. */
    static const char choices[] = "channels-first|channels-last|ncw|nwc|nchw|nhwc|ncdhw|ndhwc|nc";
    static const int ranks[] = {0, 3, 4, 5, 2};
    int index = (int)*layout;
    BENCH_TRY(bench_take_choice(flags, name, choices, &index));
    if (index >= 2 && ranks[index / 2] != rank) {
        return bench_fail("%s is for rank %d, but --shape has rank %d", name, ranks[index / 2],
                          rank);
    }
    *layout = (kiln_layout)(index % 2);
    return true;
}

bool bench_take_axes(bench_flags *flags, const char *name, int rank, uint32_t *axes) {
    int64_t given[KILN_MAX_RANK];
    int count = 0;
    BENCH_TRY(bench_take_list(flags, name, KILN_MAX_RANK, given, &count));
    *axes = count == 0 ? *axes : 0;
    for (int index = 0; index < count; index++) {
        if (given[index] < 0 || given[index] >= rank) {
            return bench_fail("%s has %" PRId64 ", but the axes are 0 to %d", name, given[index],
                              rank - 1);
        }
        if ((*axes >> given[index] & 1) != 0) {
            return bench_fail("%s repeats axis %" PRId64, name, given[index]);
        }
        *axes |= 1U << given[index];
    }
    return true;
}

bool bench_take_tensor(bench_flags *flags, kiln_tensor *tensor, kiln_layout *layout) {
    kiln_dtype dtype = KILN_F32;
    int64_t lengths[KILN_MAX_RANK];
    int rank = 0;
    *layout = KILN_CHANNELS_FIRST;
    BENCH_TRY(bench_take_dtype(flags, "--dtype", &dtype));
    BENCH_TRY(bench_require_flag(flags, "--shape"));
    BENCH_TRY(bench_take_list(flags, "--shape", KILN_MAX_RANK, lengths, &rank));
    BENCH_TRY(bench_take_layout(flags, "--layout", rank, layout));
    return kiln_tensor_packed(tensor, dtype, rank, lengths, *layout) == KILN_OK ||
           bench_fail("--shape: %s", kiln_last_error());
}

bool bench_add_operand(bench_flags *flags, bench_problem *problem, int index, const char *name,
                       bench_role role, kiln_tensor tensor) {
    const char *type = NULL;
    const char *strides = NULL;
    int count = tensor.rank;
    BENCH_TRY(bench_take_keyed(flags, "--type", name, &type));
    BENCH_TRY(parse_dtype("--type", type, &tensor.dtype));
    BENCH_TRY(bench_take_keyed(flags, "--strides", name, &strides));
    BENCH_TRY(strides == NULL ||
              bench_parse_list("--strides", strides, KILN_MAX_RANK, tensor.strides, &count));
    if (count != tensor.rank) {
        return bench_fail("--strides %s has %d values, but %s has rank %d", name, count, name,
                          tensor.rank);
    }
    problem->operands[index] =
        (bench_operand){.name = name, .tensor = tensor, .role = role, .home = index};
    if (index >= problem->operand_count) {
        problem->operand_count = index + 1;
    }
    return true;
}

static const kiln_operand_field *field_at(const bench_problem *problem, int index) {
    return kiln_operand_field_at(problem->operation->instances(), (size_t)index);
}

int bench_field_number(const bench_problem *problem, const char *name) {
    int index = 0;
    while (strcmp(field_at(problem, index)->name, name) != 0) {
        index++;
    }
    return index;
}

bool bench_add_field(bench_flags *flags, bench_problem *problem, const char *name,
                     kiln_tensor tensor) {
    const int index = bench_field_number(problem, name);
    const kiln_operand_field *field = field_at(problem, index);
    const bench_role role = field->is_output ? BENCH_OUTPUT : BENCH_INPUT;
    BENCH_TRY(bench_add_operand(flags, problem, index, field->name, role, tensor));
    problem->operands[index].is_accumulated = field->is_updated;
    return true;
}

void *bench_derivable(const bench_problem *problem, void *const *data, uint32_t given,
                      const char *name) {
    const int index = bench_field_number(problem, name);
    return problem->operands[index].name != NULL && (given >> index & 1) == 0 ? data[index] : NULL;
}

void bench_set_tensors(const bench_problem *problem, void *desc) {
    for (int index = 0; field_at(problem, index) != NULL; index++) {
        const size_t offset = field_at(problem, index)->tensor_offset;
        if (offset > 0) {
            memcpy((char *)desc + offset, &problem->operands[index].tensor, sizeof(kiln_tensor));
        }
    }
}

void bench_set_buffers(const bench_problem *problem, void *const *pointers, void *buffers) {
    for (int index = 0; field_at(problem, index) != NULL; index++) {
        memcpy((char *)buffers + field_at(problem, index)->buffer_offset,
               (const void *)&pointers[index], sizeof *pointers);
    }
}
