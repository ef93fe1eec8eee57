/* Over 2^32 elements, on a GPU. All samples are equal, so the last must get the bits that the first
 * does, and those must be what a problem of one sample gives, to within rounding. */
#include "bench/generate.h"
#include "tests/support/norm.h"

#include <kiln/device.h>
#include <stdlib.h>

enum { SMALL_BYTES = 1 << 25, WORKSPACE_BYTES = 1 << 30 };

typedef struct memory {
    char *large[3]; /* x, dy, and y or dx */
    char *small, *workspace;
} memory;

static void fill_with_copies(char *data, int64_t sample_bytes, int64_t samples, uint64_t seed) {
    void *sample = malloc((size_t)sample_bytes);
    bench_generate(sample, KILN_F16, sample_bytes / 2, BENCH_NORMAL, seed);
    CHECK_OK(kiln_device_copy(data, sample, (size_t)sample_bytes));
    for (int64_t done = 1; done < samples; done *= 2) {
        const int64_t more = done < samples - done ? done : samples - done;
        CHECK_OK(kiln_device_copy(data + done * sample_bytes, data, (size_t)(more * sample_bytes)));
    }
    free(sample);
}

/* Operands of one name share their memory, so a backward pass finds the statistics of the forward
 * one. Gives the result's first and last sample. */
static void run(const memory *device, const char *line, int64_t sample_bytes, char *first,
                char *last) {
    static const char *const names[] = {"x", "dy", "y", "dx", "mean", "inv_std"};
    char *const places[] = {device->large[0], device->large[1], device->large[2],
                            device->large[2], device->small,    device->small + SMALL_BYTES};
    static bench_job job;
    const bench_settings settings = bench_default_settings();
    void *buffers[BENCH_MOST_OPERANDS] = {NULL};
    kiln_plan *plan = NULL;
    if (!CHECK(bench_parse_job(&job, line, &settings)) ||
        !CHECK_OK(job.problem.operation->plan(&job.problem, NULL, &plan))) {
        return;
    }
    for (int index = 0; index < job.problem.operand_count; index++) {
        for (size_t known = 0; known < sizeof names / sizeof *names; known++) {
            const char *name = job.problem.operands[index].name;
            buffers[index] =
                name != NULL && strcmp(name, names[known]) == 0 ? places[known] : buffers[index];
        }
    }
    const int64_t samples = job.problem.operands[0].tensor.lengths[0];
    CHECK_OK(kiln_device_fill(device->large[2], 0xff, (size_t)(samples * sample_bytes)));
    CHECK_OK(job.problem.operation->run(&job.problem, plan, buffers, device->workspace,
                                        WORKSPACE_BYTES, NULL));
    CHECK_OK(kiln_device_copy(first, device->large[2], (size_t)sample_bytes));
    CHECK_OK(kiln_device_copy(last, device->large[2] + (samples - 1) * sample_bytes,
                              (size_t)sample_bytes));
    kiln_plan_destroy(plan);
}

static void check_direction(const memory *device, const char *verb, int64_t samples,
                            const char *rest, int64_t sample_bytes) {
    char *alone = calloc(3, (size_t)sample_bytes);
    char *first = alone + sample_bytes;
    char *last = first + sample_bytes;
    char lines[2][BENCH_LINE_BYTES] = {"", ""};
    append(lines[0], "%s --dtype f16 --no-scale --no-bias --shape 1,%s", verb, rest);
    append(lines[1], "%s --dtype f16 --no-scale --no-bias --shape %d,%s", verb, (int)samples, rest);
    run(device, lines[0], sample_bytes, alone, last);
    run(device, lines[1], sample_bytes, first, last);
    int64_t wrong = 0;
    for (int64_t at = 0; at < sample_bytes / 2; at++) {
        wrong += !(fabs(kiln_reference_load(last, KILN_F16, at) -
                        kiln_reference_load(alone, KILN_F16, at)) < 0.01);
    }
    CHECK_THAT(wrong == 0 && memcmp(first, last, (size_t)sample_bytes) == 0,
               "%s: the last sample differs", lines[1]);
    free(alone);
}

static void check_norm(const memory *device, bool is_layer_norm, int64_t samples, const char *rest,
                       int64_t sample_bytes) {
    fill_with_copies(device->large[0], sample_bytes, samples, 1);
    fill_with_copies(device->large[1], sample_bytes, samples, 2);
    check_direction(device, is_layer_norm ? "layernorm-fwd" : "groupnorm-fwd", samples, rest,
                    sample_bytes);
    check_direction(device, is_layer_norm ? "layernorm-bwd" : "groupnorm-bwd", samples, rest,
                    sample_bytes);
}

int main(void) {
    const size_t large_bytes = ((size_t)1 << 33) + (1 << 21);
    kiln_device_info info = {.size = sizeof info};
    memory device = {{NULL}, NULL, NULL};
    if (!build_has_norms() || is_host_platform() || kiln_device_get_info(&info) != KILN_OK ||
        (size_t)info.memory_bytes < 4 * large_bytes) {
        return TEST_SKIPPED;
    }
    char *all = NULL;
    if (!CHECK_OK(kiln_device_allocate((void **)&all, 3 * large_bytes + (size_t)2 * SMALL_BYTES +
                                                          WORKSPACE_BYTES))) {
        return test_status();
    }
    for (size_t index = 0; index < 3; index++) {
        device.large[index] = all + index * large_bytes;
    }
    device.workspace = all + 3 * large_bytes;
    device.small = device.workspace + WORKSPACE_BYTES;
    check_norm(&device, true, 4194305, "1024", 2048);
    check_norm(&device, false, 4097, "64,16384 --groups 8", 1 << 21);
    check_norm(&device, false, 4097, "64,16384 --groups 8 --layout nwc", 1 << 21);
    check_norm(&device, false, 42801, "2048,49 --groups 32", 200704);
    CHECK_OK(kiln_device_free(all));
    return test_status();
}
