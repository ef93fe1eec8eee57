#include "tests/support/check.h"

#include "bench/generate.h"
#include "bench/sweep/results.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdlib.h>

#define FORMAT_INTO(buffer, bytes, format)                                                         \
    do {                                                                                           \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        vsnprintf(buffer, bytes, format, arguments);                                               \
        va_end(arguments);                                                                         \
    } while (0)

static atomic_long checks, failures;

bool check_that(bool holds, const char *file, int line, const char *format, ...) {
    checks++;
    if (!holds) {
        char message[2 * BENCH_LINE_BYTES];
        FORMAT_INTO(message, sizeof message, format);
        printf("%s:%d: %s\n", file, line, message);
        failures++;
    }
    return holds;
}

int test_status(void) {
    printf("%ld checks, %ld wrong\n", (long)checks, (long)failures);
    return checks > 0 && failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

bool is_host_platform(void) {
    kiln_device_info device = {.size = sizeof device};
    return kiln_device_get_info(&device) == KILN_OK && strcmp(device.platform, "host") == 0;
}

static bench_exit sweep_line(const bench_hooks *hooks, const char *line, bool shows_failures) {
    bench_settings settings = bench_default_settings();
    settings.times = false;
    bench_job job;
    if (!bench_parse_job(&job, line, &settings)) {
        return BENCH_WRONG_CALL;
    }
    bench_sweep sweep = {.problem = &job.problem, .settings = &job.settings};
    sweep.hooks = hooks != NULL ? *hooks : sweep.hooks;
    const bench_exit outcome = bench_run_sweep(&sweep);
    if (shows_failures && outcome == BENCH_FAILED) {
        bench_print_table(&sweep, line);
    }
    bench_free_sweep(&sweep);
    return outcome;
}

void check_line(const bench_hooks *hooks, const char *format, ...) {
    char line[BENCH_LINE_BYTES];
    FORMAT_INTO(line, sizeof line, format);
    CHECK_THAT(sweep_line(hooks, line, true) == BENCH_PASSED, "%s: %s", line, bench_message());
}

void run_line(const bench_hooks *hooks, const char *format, ...) {
    char line[BENCH_LINE_BYTES];
    FORMAT_INTO(line, sizeof line, format);
    CHECK_THAT(sweep_line(hooks, line, false) != BENCH_WRONG_CALL, "%s: %s", line, bench_message());
}

void check_line_is_invalid(const char *words, const char *format, ...) {
    char line[BENCH_LINE_BYTES];
    FORMAT_INTO(line, sizeof line, format);
    CHECK_THAT(sweep_line(NULL, line, true) == BENCH_WRONG_CALL &&
                   strstr(bench_message(), words) != NULL,
               "%s should be refused with '%s', but: %s", line, words, bench_message());
}

static int operand_index(const bench_trial *trial, const char *name) {
    for (int index = 0; index < trial->dense.operand_count; index++) {
        const char *own = trial->dense.operands[index].name;
        if (own != NULL && strcmp(own, name) == 0) {
            return index;
        }
    }
    printf("there is no operand %s\n", name);
    abort();
}

const kiln_tensor *trial_tensor(const bench_trial *trial, const char *name) {
    return &trial->dense.operands[operand_index(trial, name)].tensor;
}

static int64_t offset_of(const kiln_tensor *tensor, int64_t position) {
    int64_t offset = 0;
    for (int axis = tensor->rank - 1; axis >= 0; axis--) {
        offset += position % tensor->lengths[axis] * tensor->strides[axis];
        position /= tensor->lengths[axis];
    }
    return offset;
}

double trial_get(const bench_trial *trial, const char *name, int64_t position) {
    const int index = operand_index(trial, name);
    const bench_operand *operand = &trial->dense.operands[index];
    const void *data = operand->role == BENCH_OUTPUT ? trial->outputs[index] : trial->inputs[index];
    return kiln_reference_load(data, operand->tensor.dtype, offset_of(&operand->tensor, position));
}

void trial_set(bench_trial *trial, const char *name, int64_t position, double value) {
    const int index = operand_index(trial, name);
    const kiln_tensor *tensor = &trial->dense.operands[index].tensor;
    kiln_reference_store(trial->inputs[index], tensor->dtype, offset_of(tensor, position), value);
    trial->given |= 1U << index;
}

int64_t random_between(test_random *random, int64_t least, int64_t most) {
    return least +
           (int64_t)(bench_random(random->seed, random->drawn++) % (uint64_t)(most - least + 1));
}

void append(char *line, const char *format, ...) {
    const size_t used = strlen(line);
    FORMAT_INTO(line + used, BENCH_LINE_BYTES - used, format);
}

void append_list(char *line, const char *flag, const int64_t *values, int count) {
    append(line, " %s", flag);
    for (int index = 0; index < count; index++) {
        append(line, "%s%" PRId64, index > 0 ? "," : "", values[index]);
    }
}

void append_reduced_axes(char *line, test_random *random, int rank) {
    const int64_t mask = random_between(random, 1, (1 << rank) - 1);
    int64_t axes[KILN_MAX_RANK];
    int count = 0;
    for (int axis = 0; axis < rank; axis++) {
        if (mask >> axis & 1) {
            axes[count++] = axis;
        }
    }
    append_list(line, "--reduce-dims ", axes, count);
}

void append_random_strides(char *line, test_random *random, const char *name,
                           const int64_t *lengths, int rank) {
    int order[KILN_MAX_RANK] = {0};
    for (int axis = 0; axis < rank; axis++) {
        const int other = (int)random_between(random, 0, axis);
        order[axis] = order[other];
        order[other] = axis;
    }
    int64_t strides[KILN_MAX_RANK] = {0};
    int64_t stride = 1;
    for (int place = 0; place < rank; place++) {
        stride += random_between(random, 0, 3) == 0 ? random_between(random, 1, 8) : 0;
        strides[order[place]] = random_between(random, 0, 9) == 0 ? -stride : stride;
        stride *= lengths[order[place]] > 0 ? lengths[order[place]] : 1;
    }
    char flag[64];
    snprintf(flag, sizeof flag, "--strides %s=", name);
    append_list(line, flag, strides, rank);
}
