/* The translators of ckProfiler's commands, and how they read their arguments. */
#ifndef BENCH_IMPORT_CK_H
#define BENCH_IMPORT_CK_H

#include "bench/import/forms.h"

import_translator import_ck_batchnorm, import_ck_groupnorm, import_ck_layernorm, import_ck_conv,
    import_ck_early_conv, import_ck_pooling;

/* The variants of the norms. */
enum { IMPORT_CK_BACKWARD, IMPORT_CK_TRAINING, IMPORT_CK_INFERENCE };

/* Those of convolution are the directions, and the weight gradient's form from before it had
 * groups. */
enum { IMPORT_CK_UNGROUPED = IMPORT_WEIGHTS + 1 };

typedef struct import_numbers {
    int count;
    const char *words[IMPORT_MOST_WORDS];
} import_numbers;

/* The run of numbers from word `first`. Returns the index of the word after it. */
int import_ck_take_numbers(const import_command *command, int first, import_numbers *numbers);

bool import_ck_require_count(const import_numbers *numbers, int count);
bool import_ck_sizes(const import_numbers *numbers, int first, int count, int64_t *values);

/* The type for each code from 0: h is f16, b bf16, s f32, d f64, and - one that Kiln lacks. */
bool import_ck_dtype(const char *codes, int64_t code, kiln_dtype *dtype);

#endif
