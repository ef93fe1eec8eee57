#include "bench/sweep/show.h"

#include "bench/elements.h"
#include "bench/sweep/folders.h"
#include "bench/sweep/verify.h"

#include <inttypes.h>
#include <stdio.h>

enum { MOST_PRINTED = 1024 };

static void print_operand(const bench_operand *operand, const void *data) {
    const kiln_tensor *tensor = &operand->tensor;
    const int64_t count = bench_element_count(tensor);
    printf("%s (%s)", operand->name, kiln_dtype_name(tensor->dtype));
    if (count > MOST_PRINTED) {
        printf(" has %" PRId64 " elements; up to %d are printed\n", count, MOST_PRINTED);
        return;
    }
    BENCH_EACH(cursor, tensor) {
        if (tensor->rank == 0 || cursor.index[tensor->rank - 1] == 0) {
            printf("\n  [");
            for (int axis = 0; axis < tensor->rank - 1; axis++) {
                printf("%" PRId64 ",", cursor.index[axis]);
            }
            printf(":]");
        }
        printf(" %10.6g", kiln_reference_load(data, tensor->dtype, cursor.offset));
    }
    printf("\n");
}

bool bench_show(bench_trial *trial, const kiln_plan *plan) {
    const bench_settings *settings = trial->settings;
    if (!settings->prints && settings->dump_folder == NULL) {
        return true;
    }
    BENCH_TRY(bench_run_once(trial, plan));
    for (int index = 0; settings->prints && index < trial->dense.operand_count; index++) {
        const bench_operand *operand = &trial->dense.operands[index];
        if (operand->name != NULL) {
            print_operand(operand, operand->role == BENCH_OUTPUT ? trial->outputs[index]
                                                                 : trial->inputs[index]);
        }
    }
    return settings->dump_folder == NULL || bench_dump(trial);
}
