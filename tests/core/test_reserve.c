/* A convolution's plan chooses its reserve in the first run that has poorly aligned buffers. Here
 * that run is eight threads' at once, each capturing a graph, and all must get the bits that
 * another plan got alone. */
#include "bench/sweep/verify.h"
#include "tests/support/check.h"
#include "tests/support/every_operation.h"

#include <kiln/measure.h>

enum { RESULT = 2 };

static kiln_plan *shared_plan;
static bench_trial trials[THREADS];

static kiln_status enqueue(void *trial, kiln_stream stream) {
    return bench_trial_enqueue(trial, shared_plan, 0, stream);
}

static void replay(int number) {
    double microseconds = 0;
    CHECK_OK(kiln_measure_time(enqueue, &trials[number], 1, &microseconds));
}

static uint64_t digest_of(const bench_trial *trial) {
    uint64_t digest = 0;
    CHECK(bench_trial_digest(trial, BENCH_OUTPUT, &digest));
    return digest;
}

static void open_trial(bench_trial *trial, const bench_job *job, const kiln_plan *plan) {
    CHECK(bench_trial_open(trial, &job->problem, &job->settings) && bench_trial_prepare(trial) &&
          bench_trial_fit_workspace(trial, plan));
}

/* Small layers may get an instance that takes any buffers. */
static bool needs_a_reserve(const bench_job *job) {
    const kiln_plan_options options = {.size = sizeof options, .alignment = 16};
    kiln_plan *plan = NULL;
    bench_trial trial;
    CHECK_OK(plan_layer(job, &options, &plan));
    open_trial(&trial, job, plan);
    const kiln_status status = bench_trial_enqueue(&trial, plan, 0, NULL);
    CHECK_OK(kiln_stream_wait(NULL));
    kiln_plan_destroy(plan);
    bench_trial_close(&trial);
    return status == KILN_INVALID_ARGUMENT && strstr(kiln_last_error(), "needs it aligned") != NULL;
}

static bool find_layer(const char *verb, bench_job *job) {
    const bench_settings settings = bench_default_settings();
    for (int channels = 64; channels <= (is_host_platform() ? 128 : 512); channels *= 2) {
        char line[BENCH_LINE_BYTES] = "";
        append(line,
               "%s --dtype bf16 --layout nwc --shape 2,%d,%d --filters %d --window 1 --offset 1",
               verb, channels, 8 * channels, channels);
        if (CHECK(bench_parse_job(job, line, &settings)) && needs_a_reserve(job)) {
            return true;
        }
    }
    return false;
}

static void check_verb(const char *verb) {
    static bench_job job;
    kiln_plan *lone_plan = NULL;
    if (!CHECK(find_layer(verb, &job)) || !CHECK_OK(plan_layer(&job, NULL, &lone_plan)) ||
        !CHECK_OK(plan_layer(&job, NULL, &shared_plan))) {
        return;
    }
    bench_trial lone;
    open_trial(&lone, &job, lone_plan);
    CHECK_THAT(bench_verify(&lone, lone_plan).passed, "%s is wrong", verb);
    const uint64_t verified = digest_of(&lone);
    for (int number = 0; number < THREADS; number++) {
        open_trial(&trials[number], &job, shared_plan);
        CHECK(bench_upload(&trials[number].placements[RESULT], NULL)); /* with its guard bands */
        CHECK(digest_of(&trials[number]) != verified);
    }
    run_threads(replay);
    for (int number = 0; number < THREADS; number++) {
        CHECK_THAT(digest_of(&trials[number]) == verified, "%s: thread %d differs", verb, number);
        bench_trial_close(&trials[number]);
    }
    bench_trial_close(&lone);
    kiln_plan_destroy(lone_plan);
    kiln_plan_destroy(shared_plan);
}

int main(void) {
    check_verb("conv-fwd");
    check_verb("conv-bwd-weight");
    return test_status();
}
