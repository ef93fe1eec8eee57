#include "bench/sweep/verify.h"

#include "bench/elements.h"
#include "bench/sweep/timing.h"

#include <inttypes.h>
#include <stdio.h>

enum { PARTS = 64, LEAST_PART = 1 << 16 };

typedef struct worst {
    double error, share;
    int64_t offset;
} worst;

typedef struct comparison {
    const void *got;
    const kiln_reference_value *expected;
    kiln_dtype dtype;
    int64_t count, part_size;
    worst parts[PARTS];
} comparison;

static void compare_part(void *context, int64_t part) {
    comparison *job = context;
    const int64_t end = (part + 1) * job->part_size;
    worst found = {0};
    for (int64_t at = part * job->part_size; at < end && at < job->count; at++) {
        const double got = kiln_reference_load(job->got, job->dtype, at);
        const double share = kiln_reference_error_share(job->expected[at], got, job->dtype);
        const double error = fabs(got - job->expected[at].value);
        if (error > found.error && (isfinite(error) || share > 1)) {
            found.error = error;
        }
        if (share > found.share) {
            found.share = share;
            found.offset = at;
        }
    }
    job->parts[part] = found;
}

static bool fail_at(const bench_trial *trial, int index, int64_t offset) {
    const bench_operand *operand = &trial->dense.operands[index];
    const kiln_tensor *tensor = &operand->tensor;
    const kiln_reference_value expected = trial->expected[index][offset];
    char place[KILN_MAX_RANK * 24] = "";
    for (int axis = 0; axis < tensor->rank; axis++) {
        const int64_t stride = tensor->strides[axis];
        snprintf(place + strlen(place), sizeof place - strlen(place), "%s%" PRId64,
                 axis > 0 ? "," : "", stride > 0 ? offset / stride % tensor->lengths[axis] : 0);
    }
    return bench_fail("%s[%s] is %.9g, but the reference has %.9g (within %.2g, before rounding)",
                      operand->name, place,
                      kiln_reference_load(trial->outputs[index], tensor->dtype, offset),
                      expected.value, expected.bound);
}

static bool compare_output(const bench_trial *trial, int index, bench_verdict *verdict) {
    const kiln_tensor *tensor = &trial->dense.operands[index].tensor;
    comparison job = {
        .got = trial->outputs[index],
        .expected = trial->expected[index],
        .dtype = tensor->dtype,
        .count = bench_stored_count(tensor),
    };
    job.part_size = job.count / PARTS + LEAST_PART;
    kiln_reference_parallel(job.count / job.part_size + 1, compare_part, &job);
    worst found = {0};
    for (int part = 0; part < PARTS; part++) {
        verdict->max_error = fmax(verdict->max_error, job.parts[part].error);
        found = job.parts[part].share > found.share ? job.parts[part] : found;
    }
    verdict->max_error_share = fmax(verdict->max_error_share, found.share);
    return found.share <= 1 || fail_at(trial, index, found.offset);
}

static bool download_outputs(bench_trial *trial) {
    trial->judged_digest = 0;
    for (int index = 0; index < trial->problem->operand_count; index++) {
        const bench_operand *operand = &trial->problem->operands[index];
        bool is_intact = true;
        BENCH_TRY(
            operand->role != BENCH_OUTPUT ||
            bench_download(&trial->placements[operand->home], trial->outputs[index], &is_intact));
        BENCH_TRY(is_intact || bench_fail("it wrote outside the elements of %s", operand->name));
    }
    return true;
}

static bool reset(bench_trial *trial, const kiln_plan *plan, uint8_t workspace_byte) {
    for (int index = 0; index < trial->problem->operand_count; index++) {
        const bench_operand *operand = &trial->problem->operands[index];
        BENCH_TRY(operand->role != BENCH_OUTPUT ||
                  bench_upload(&trial->placements[operand->home], trial->inputs[operand->home]));
    }
    BENCH_TRY(bench_trial_fit_workspace(trial, plan));
    return bench_ok(kiln_device_fill(bench_address(&trial->workspace, 0), workspace_byte,
                                     kiln_plan_workspace_bytes(plan)));
}

static bool execute(bench_trial *trial, const kiln_plan *plan) {
    BENCH_TRY(reset(trial, plan, BENCH_POISON));
    return bench_ok(bench_trial_enqueue(trial, plan, 0, NULL)) && bench_ok(kiln_stream_wait(NULL));
}

bool bench_run_once(bench_trial *trial, const kiln_plan *plan) {
    return execute(trial, plan) &&
           (!bench_needs_outputs(trial->settings) || download_outputs(trial));
}

static bool check_surroundings(bench_trial *trial) {
    uint64_t digest = 0;
    bool is_intact = true;
    BENCH_TRY(bench_trial_digest(trial, BENCH_INPUT, &digest));
    if (digest != trial->input_digest) {
        return bench_trial_upload(trial) && bench_fail("it changed an input, or wrote next to one");
    }
    BENCH_TRY(bench_download(&trial->workspace, NULL, &is_intact));
    return is_intact || bench_fail("it wrote outside its workspace");
}

/* Instances often agree to the bit, and then the last comparison stands. */
static bool check_outputs(bench_trial *trial, uint64_t digest, bench_verdict *verdict) {
    if (digest != 0 && digest == trial->judged_digest) {
        *verdict = trial->judged;
        return true;
    }
    BENCH_TRY(download_outputs(trial));
    for (int index = 0; index < trial->problem->operand_count; index++) {
        BENCH_TRY(trial->expected[index] == NULL || compare_output(trial, index, verdict));
    }
    trial->judged_digest = digest;
    trial->judged = *verdict;
    return true;
}

/* From a graph, on another workspace; then beside the neighbour, if there is one. */
static bool check_reruns(bench_trial *trial, const kiln_plan *plan, uint64_t first) {
    double microseconds = 0;
    for (int rerun = 0; rerun < (trial->settings->beside_units > 0 ? 2 : 1); rerun++) {
        uint64_t digest = 0;
        BENCH_TRY(reset(trial, plan, 0) && bench_replay_once(trial, plan, &microseconds));
        BENCH_TRY(bench_trial_digest(trial, BENCH_OUTPUT, &digest));
        BENCH_TRY(digest == first ||
                  bench_fail("a %s gave different bits",
                             rerun == 0 ? "second run" : "run beside the neighbour"));
    }
    return true;
}

static bool check_plan(bench_trial *trial, const kiln_plan *plan, bench_verdict *verdict) {
    uint64_t first = 0;
    BENCH_TRY(execute(trial, plan) && check_surroundings(trial));
    BENCH_TRY(bench_trial_digest(trial, BENCH_OUTPUT, &first));
    return check_outputs(trial, first, verdict) && check_reruns(trial, plan, first);
}

bench_verdict bench_verify(bench_trial *trial, const kiln_plan *plan) {
    bench_verdict verdict = {0};
    const bool passed = check_plan(trial, plan, &verdict);
    verdict.passed = passed;
    snprintf(verdict.cause, sizeof verdict.cause, "%s", passed ? "" : bench_message());
    return verdict;
}
