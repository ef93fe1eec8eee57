#include "bench/sweep/show.h"

#include "bench/elements.h"
#include "bench/files/npy.h"
#include "bench/sweep/verify.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/stat.h>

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

static bool make_folders(const char *folder) {
    char path[PATH_MAX];
    for (size_t length = 1; length <= strlen(folder); length++) {
        if (folder[length] == '/' || folder[length] == '\0') {
            snprintf(path, sizeof path, "%.*s", (int)length, folder);
            if (mkdir(path, 0777) != 0 && errno != EEXIST) {
                return bench_fail("%s: %s", path, strerror(errno));
            }
        }
    }
    return true;
}

static bool dump_operand(const bench_trial *trial, int index, const void *data) {
    const char *folder = trial->settings->dump_folder;
    const bench_operand *operand = &trial->dense.operands[index];
    BENCH_TRY(bench_write_npy(folder, operand->name, "", &operand->tensor, data));
    BENCH_TRY(!operand->is_accumulated || bench_write_npy(folder, operand->name, ".start",
                                                          &operand->tensor, trial->inputs[index]));
    if (operand->role == BENCH_INPUT || operand->is_opaque) {
        return true;
    }
    kiln_tensor values = operand->tensor;
    values.dtype = KILN_F64;
    for (int axis = 0; axis < values.rank; axis++) {
        values.strides[axis] *= (int64_t)(sizeof(kiln_reference_value) / sizeof(double));
    }
    return bench_write_npy(folder, operand->name, ".ref", &values, trial->expected[index]);
}

bool bench_show(bench_trial *trial, const kiln_plan *plan) {
    const bench_settings *settings = trial->settings;
    if (!settings->prints && settings->dump_folder == NULL) {
        return true;
    }
    BENCH_TRY(bench_run_once(trial, plan));
    BENCH_TRY(settings->dump_folder == NULL || make_folders(settings->dump_folder));
    for (int index = 0; index < trial->dense.operand_count; index++) {
        const bench_operand *operand = &trial->dense.operands[index];
        const void *data =
            operand->role == BENCH_OUTPUT ? trial->outputs[index] : trial->inputs[index];
        if (operand->name == NULL) {
            continue;
        }
        if (settings->prints) {
            print_operand(operand, data);
        }
        BENCH_TRY(settings->dump_folder == NULL || dump_operand(trial, index, data));
    }
    return true;
}
