/* ckProfiler's forms. Their arguments go by position, and each has its own codes for the types. */
#include "bench/import/ck.h"

#include <inttypes.h>
#include <string.h>

bool import_ck_dtype(const char *codes, int64_t code, kiln_dtype *dtype) {
    static const char letters[] = "hbsd";
    const char *letter = code < (int64_t)strlen(codes) ? strchr(letters, codes[code]) : NULL;
    BENCH_TRY(letter != NULL || bench_fail("the data type %" PRId64, code));
    *dtype = (kiln_dtype)(KILN_F16 + (letter - letters));
    return true;
}

static bool is_number(const char *word) {
    const char *digits = word + (word[0] == '-');
    return *digits != '\0' && digits[strspn(digits, "0123456789")] == '\0';
}

int import_ck_take_numbers(const import_command *command, int first, import_numbers *numbers) {
    int index = first;
    for (; index < command->count; index++) {
        const char *word = command->words[index];
        if (is_number(word) || strcmp(word, "all") == 0) { /* all is a split */
            numbers->words[numbers->count++] = word;
        } else if (strcmp(word, "--instance") == 0) {
            index++;
        } else if (strcmp(word, "--list-instances") != 0) {
            break;
        }
    }
    return index;
}

bool import_ck_sizes(const import_numbers *numbers, int first, int count, int64_t *values) {
    BENCH_TRY(first + count <= numbers->count || bench_fail("too few arguments"));
    for (int index = 0; index < count; index++) {
        BENCH_TRY(import_parse_size("an argument", numbers->words[first + index], &values[index]));
    }
    return true;
}

bool import_ck_require_count(const import_numbers *numbers, int count) {
    return numbers->count == count ||
           bench_fail("%d arguments where it takes %d", numbers->count, count);
}

/* The list is an order of the axes, slowest first, if it has a 0. For a month it was strides. */
static bool get_permuted_strides(const import_numbers *numbers, int first, kiln_tensor *tensor) {
    int64_t order[KILN_MAX_RANK];
    unsigned seen = 0;
    BENCH_TRY(import_ck_sizes(numbers, first, tensor->rank, order));
    for (int index = 0; index < tensor->rank; index++) {
        seen |= order[index] < tensor->rank ? 1U << order[index] : 0;
        tensor->strides[index] = order[index];
    }
    if ((seen & 1) == 0) {
        return true;
    }
    BENCH_TRY(seen + 1 == 1U << tensor->rank || bench_fail("an order that misses an axis"));
    int64_t stride = 1;
    for (int index = tensor->rank - 1; index >= 0; index--) {
        tensor->strides[order[index]] = stride;
        BENCH_TRY(!__builtin_mul_overflow(stride, tensor->lengths[order[index]], &stride) ||
                  bench_fail("a size that overflows 64 bits"));
    }
    return true;
}

static bool permute_scale(const import_form *form, const import_command *command,
                          import_line *line) {
    enum { LENGTHS = 5 };
    import_numbers numbers = {0};
    int64_t code = 0;
    (void)form;
    import_ck_take_numbers(command, 1, &numbers);
    kiln_tensor input = {.rank = (numbers.count - LENGTHS) / 3};
    if (input.rank < 1 || input.rank > 6 || numbers.count != LENGTHS + 3 * input.rank) {
        return bench_fail("%d arguments where it takes 5, and 3 for each of 1 to 6 axes",
                          numbers.count);
    }
    BENCH_TRY(import_ck_sizes(&numbers, 0, 1, &code) && import_ck_dtype("sh", code, &input.dtype));
    BENCH_TRY(import_ck_sizes(&numbers, LENGTHS, input.rank, input.lengths));
    kiln_tensor output = input;
    BENCH_TRY(get_permuted_strides(&numbers, LENGTHS + input.rank, &input));
    BENCH_TRY(get_permuted_strides(&numbers, LENGTHS + 2 * input.rank, &output));
    import_spell_elementwise(line, "scale", &input, &output);
    import_append(line, " --set alpha=2");
    return true;
}

const import_form import_ck_forms[] = {
    {"bnorm_bwd", import_ck_batchnorm, IMPORT_CK_BACKWARD},
    {"bnorm_fwd", import_ck_batchnorm, IMPORT_CK_TRAINING},
    {"bnorm_infer", import_ck_batchnorm, IMPORT_CK_INFERENCE},
    {"conv2d_bwd_weight", import_ck_early_conv, 2},
    {"convnd1d_bwd_weight", import_ck_early_conv, 1},
    {"convnd2d_bwd_weight", import_ck_early_conv, 2},
    {"convnd3d_bwd_weight", import_ck_early_conv, 3},
    {"conv_bwd_weight", import_ck_conv, IMPORT_CK_UNGROUPED},
    {"grouped_conv_fwd", import_ck_conv, IMPORT_FORWARD},
    {"grouped_conv_bwd_data", import_ck_conv, IMPORT_DATA},
    {"grouped_conv_bwd_weight", import_ck_conv, IMPORT_WEIGHTS},
    {"grouped_conv_bwd_weight_tile", import_ck_conv, IMPORT_WEIGHTS},
    {"max_pool2d_fwd", import_ck_pooling, 6},
    {"max_pool3d_fwd", import_ck_pooling, 6},
    {"pool3d_fwd", import_ck_pooling, 7},
    {"max_pool2d_bwd", import_ck_pooling, 5},
    {"max_pool3d_bwd", import_ck_pooling, 5},
    {"avg_pool2d_bwd", import_ck_pooling, 5},
    {"avg_pool3d_bwd", import_ck_pooling, 5},
    {"groupnorm", import_ck_groupnorm, IMPORT_CK_TRAINING},
    {"groupnorm_bwd_data", import_ck_groupnorm, IMPORT_CK_BACKWARD},
    {"groupnorm_bwd_gamma_beta", import_ck_groupnorm, IMPORT_CK_BACKWARD},
    {"layernorm", import_ck_layernorm, IMPORT_CK_TRAINING},
    {"layernorm_fwd", import_ck_layernorm, IMPORT_CK_TRAINING},
    {"layernorm_bwd_data", import_ck_layernorm, IMPORT_CK_BACKWARD},
    {"layernorm_bwd_gamma_beta", import_ck_layernorm, IMPORT_CK_BACKWARD},
    {"permute_scale", permute_scale, 0},
    {0},
};
