/* Batchnorm across devices, with one device playing all of them. Unequal shares of a batch, one of
 * them empty, must give what the reference gives for the whole. */
#include "bench/operations/batchnorm.h"
#include "tests/support/batchnorm.h"

#include <kiln/elementwise.h>

enum { DEVICES = 4, MOST_SUMS = 40 * KILN_BATCHNORM_FWD_SUMS, WORKSPACE_BYTES = 1 << 20 };

static const int64_t first_samples[DEVICES + 1] = {0, 5, 5, 6, 9};

typedef struct memory {
    char workspaces[2][WORKSPACE_BYTES]; /* one for each half */
    double sums[DEVICES][MOST_SUMS];
} memory;

static memory *device;
static kiln_plan_options options = {.size = sizeof options};

/* One device's part of a call. */
typedef struct share {
    const bench_problem *problem;
    void *const *pointers;
    int number;
    kiln_stream stream;
} share;

static void *bind(share own, const char *name, kiln_tensor *tensor) {
    for (int index = 0; index < own.problem->operand_count; index++) {
        const bench_operand *operand = &own.problem->operands[index];
        if (operand->name == NULL || strcmp(operand->name, name) != 0) {
            continue;
        }
        *tensor = operand->tensor;
        if (tensor->rank == 1) {
            return own.pointers[index];
        }
        tensor->lengths[0] = first_samples[own.number + 1] - first_samples[own.number];
        return (char *)own.pointers[index] + first_samples[own.number] * tensor->strides[0] *
                                                 (int64_t)kiln_dtype_size(tensor->dtype);
    }
    return NULL;
}

/* The all-reduce leaves the whole batch's sums in the first device's. */
static double *sums_of(share own, kiln_batchnorm_half half) {
    return device->sums[half == KILN_BATCHNORM_FIRST_HALF ? own.number : 0];
}

#define BIND(name) buffers.name = bind(own, #name, &desc.name)

static void run_forward(share own, kiln_batchnorm_half half) {
    const bench_batchnorm *details = (const bench_batchnorm *)own.problem->details;
    kiln_batchnorm_fwd_desc desc = {.size = sizeof desc,
                                    .function = details->activation,
                                    .batch = details->batch,
                                    .epsilon = details->epsilon,
                                    .momentum = details->momentum};
    kiln_batchnorm_fwd_buffers buffers = {.size = sizeof buffers, .sums = sums_of(own, half)};
    kiln_plan *plan = NULL;
    BIND(x);
    BIND(y);
    BIND(residual);
    BIND(scale);
    BIND(bias);
    if (own.number == 1) { /* there is one copy of the statistics, and the empty share writes it */
        BIND(mean);
        BIND(inv_std);
        BIND(running_mean);
        BIND(running_var);
    }
    CHECK_OK(kiln_batchnorm_fwd_plan(&desc, &options, &plan));
    CHECK_OK(kiln_batchnorm_fwd_run_half(plan, half, &buffers, device->workspaces[half - 1],
                                         WORKSPACE_BYTES, own.stream));
    kiln_plan_destroy(plan);
}

static void run_backward(share own, kiln_batchnorm_half half) {
    const bench_batchnorm *details = (const bench_batchnorm *)own.problem->details;
    kiln_batchnorm_bwd_desc desc = {
        .size = sizeof desc, .function = details->activation, .batch = details->batch};
    kiln_batchnorm_bwd_buffers buffers = {.size = sizeof buffers, .sums = sums_of(own, half)};
    kiln_plan *plan = NULL;
    BIND(x);
    BIND(dy);
    BIND(dx);
    BIND(residual);
    BIND(dresidual);
    BIND(scale);
    BIND(bias);
    BIND(mean);
    BIND(inv_std);
    BIND(dscale);
    BIND(dbias);
    CHECK_OK(kiln_batchnorm_bwd_plan(&desc, &options, &plan));
    CHECK_OK(kiln_batchnorm_bwd_run_half(plan, half, &buffers, device->workspaces[half - 1],
                                         WORKSPACE_BYTES, own.stream));
    kiln_plan_destroy(plan);
}

/* On the stream, since a run may be captured in a graph. */
static void all_reduce(kiln_stream stream) {
    const kiln_tensor sums = {KILN_F64, 1, {MOST_SUMS}, {1}};
    const kiln_tensor pair[] = {sums, sums};
    const kiln_elementwise_desc desc = {.size = sizeof desc,
                                        .function = "add",
                                        .input_count = 2,
                                        .inputs = pair,
                                        .output_count = 1,
                                        .outputs = &sums};
    kiln_plan *plan = NULL;
    CHECK_OK(kiln_elementwise_plan(&desc, NULL, &plan));
    for (int number = 1; number < DEVICES; number++) {
        const void *const inputs[] = {device->sums[0], device->sums[number]};
        void *const outputs[] = {device->sums[0]};
        const kiln_elementwise_buffers buffers = {
            .size = sizeof buffers, .inputs = inputs, .outputs = outputs};
        CHECK_OK(kiln_elementwise_run(plan, &buffers, NULL, 0, stream));
    }
    kiln_plan_destroy(plan);
}

static kiln_status run_shares(const bench_problem *problem, const kiln_plan *plan,
                              void *const *pointers, void *workspace, size_t bytes,
                              kiln_stream stream) {
    const bool is_forward = strstr(problem->operation->verb, "fwd") != NULL;
    (void)plan, (void)workspace, (void)bytes;
    for (int half = KILN_BATCHNORM_FIRST_HALF; half <= KILN_BATCHNORM_SECOND_HALF; half++) {
        for (int number = 0; number < DEVICES; number++) {
            const share own = {problem, pointers, number, stream};
            (is_forward ? run_forward : run_backward)(own, (kiln_batchnorm_half)half);
        }
        if (half == KILN_BATCHNORM_FIRST_HALF) {
            all_reduce(stream);
        }
    }
    return KILN_OK;
}

static void check_shares(bench_hooks hooks, const char *verb, const char *flags) {
    char line[BENCH_LINE_BYTES] = "";
    const bench_settings defaults = bench_default_settings();
    bench_job job;
    append(line, "%s %s --across-devices --instance auto --no-time", verb, flags);
    if (!CHECK_THAT(bench_parse_job(&job, line, &defaults), "%s", bench_message()) ||
        kiln_instance_count(job.problem.operation->instances()) == 0) {
        return;
    }
    CHECK_OK(kiln_device_fill(device->workspaces, BENCH_POISON, sizeof device->workspaces));
    bench_operation shared = *job.problem.operation;
    shared.run = run_shares;
    job.problem.operation = &shared;
    bench_sweep sweep = {.problem = &job.problem, .settings = &job.settings, .hooks = hooks};
    CHECK_THAT(bench_run_sweep(&sweep) == BENCH_PASSED, "%s: %s", line,
               sweep.count > 0 ? sweep.results[0].verdict.cause : bench_message());
    bench_free_sweep(&sweep);
}

/* Nearly all of the variance is between the devices. */
static void set_samples_apart(bench_trial *trial, void *mean) {
    const int64_t sample_elements = count_of(trial, "x") / first_samples[DEVICES];
    add_large_mean(trial, mean);
    for (int64_t at = 0; at < count_of(trial, "x"); at++) {
        const int64_t sample = at / sample_elements;
        trial_set(trial, "x", at, trial_get(trial, "x", at) + (sample >= 5 ? 30 : 0));
    }
}

/* Each device's values are equal, and only the whole batch's squares overflow. */
static void set_extremes(bench_trial *trial, void *largest) {
    const int64_t sample_elements = count_of(trial, "x") / first_samples[DEVICES];
    for (int64_t at = 0; at < count_of(trial, "x"); at++) {
        trial_set(trial, "x", at, *(const double *)largest * (at / sample_elements >= 5 ? 1 : -1));
    }
}

int main(void) {
    static const char *const verbs[] = {"batchnorm-fwd", "batchnorm-bwd"};
    if (kiln_instance_count(kiln_elementwise_operation()) == 0) {
        return TEST_SKIPPED;
    }
    double mean = 1e5;
    const bench_hooks plain = {0};
    const bench_hooks far = {.edit_inputs = add_large_mean, .context = &mean};
    const bench_hooks apart = {.edit_inputs = set_samples_apart, .context = &mean};
    double largest[] = {3e38, 1.7e308};
    const bench_hooks extremes[] = {{.edit_inputs = set_extremes, .context = &largest[0]},
                                    {.edit_inputs = set_extremes, .context = &largest[1]}};
    const bench_hooks constant = {.edit_inputs = make_constant};
    CHECK_OK(kiln_device_allocate((void **)&device, sizeof *device));
    CHECK_OK(kiln_device_fill(device, 0, sizeof *device));
    for (int index = 0; index < 4; index++) {
        const char *verb = verbs[index % 2];
        options.workspace_limit = index < 2 ? 0 : KILN_NO_WORKSPACE;
        check_shares(plain, verb, "--shape 9,40,6,5 --layout nhwc --dtype bf16 --activation relu");
        check_shares(plain, verb, "--shape 9,5,8,8 --dtype f16 --in-place");
        check_shares(plain, verb, "--shape 9,3");
        check_shares(far, verb, "--shape 9,4,16,16");
        check_shares(far, verb, "--shape 9,4,16,16 --dtype f64");
        check_shares(apart, verb, "--shape 9,4,16,16 --layout nhwc");
        check_shares(plain, verb, "--shape 9,8,3,3 --layout nhwc --activation silu --residual");
        check_shares(extremes[0], verb, "--shape 9,2,4,4");
        check_shares(extremes[1], verb, "--shape 9,2,4,4 --dtype f64");
        check_shares(constant, verb, "--shape 9,4,31,12");
        check_shares(constant, verb, "--shape 9,4,31,12 --dtype f64");
    }
    CHECK_OK(kiln_device_free(device));
    return test_status();
}
