/* Eight threads make plans for every operation and run them on their own streams at once. Then they
 * replay plans that they all share from captured graphs. Each has its own data, and must get the
 * bits that passed against the reference before there were threads. */
#include "bench/sweep/verify.h"
#include "tests/support/check.h"
#include "tests/support/every_operation.h"

#include <kiln/measure.h>

typedef struct run {
    bench_settings settings;
    bench_trial trial;
    const kiln_plan *shared_plan;
    uint64_t verified_digest;
} run;

static int operations;
static bench_job jobs[MOST_OPERATIONS];
static run runs[THREADS][MOST_OPERATIONS];

static void verify_alone(run *own, const bench_job *job, const kiln_plan *plan, int seed) {
    own->settings = job->settings;
    own->settings.seed = seed;
    own->shared_plan = plan;
    CHECK_THAT(bench_trial_open(&own->trial, &job->problem, &own->settings) &&
                   bench_trial_prepare(&own->trial) && bench_verify(&own->trial, plan).passed &&
                   bench_trial_digest(&own->trial, BENCH_OUTPUT, &own->verified_digest),
               "%s: %s", job->problem.operation->verb, bench_message());
}

static void run_own_plans(int number) {
    kiln_stream stream = NULL;
    CHECK_OK(kiln_stream_create(&stream));
    for (int turn = 0; turn < operations; turn++) {
        const int operation = (number + turn) % operations;
        kiln_plan *plan = NULL;
        CHECK_OK(plan_layer(&jobs[operation], NULL, &plan));
        CHECK_OK(bench_trial_enqueue(&runs[number][operation].trial, plan, 0, stream));
        kiln_plan_destroy(plan);
    }
    CHECK_OK(kiln_stream_wait(stream));
    CHECK_OK(kiln_stream_destroy(stream));
}

static kiln_status enqueue_shared_plan(void *context, kiln_stream stream) {
    const run *own = context;
    return bench_trial_enqueue(&own->trial, own->shared_plan, 0, stream);
}

static void replay_shared_plans(int number) {
    for (int operation = 0; operation < operations; operation++) {
        double microseconds = 0;
        CHECK_OK(
            kiln_measure_time(enqueue_shared_plan, &runs[number][operation], 1, &microseconds));
    }
}

static void reset_outputs(bench_trial *trial) {
    for (int index = 0; index < trial->problem->operand_count; index++) {
        const bench_operand *operand = &trial->problem->operands[index];
        CHECK(operand->role != BENCH_OUTPUT ||
              bench_upload(&trial->placements[operand->home], trial->inputs[operand->home]));
    }
}

static bool has_verified_outputs(const run *own) {
    uint64_t digest = 0;
    return bench_trial_digest(&own->trial, BENCH_OUTPUT, &digest) && digest == own->verified_digest;
}

static void check_threads(void (*work)(int number), const char *doing) {
    for (int index = 0; index < THREADS * operations; index++) {
        run *own = &runs[index % THREADS][index / THREADS];
        reset_outputs(&own->trial);
        CHECK(!has_verified_outputs(own));
    }
    run_threads(work);
    for (int index = 0; index < THREADS * operations; index++) {
        CHECK_THAT(has_verified_outputs(&runs[index % THREADS][index / THREADS]),
                   "%s differs in thread %d, %s", bench_operations[index / THREADS]->verb,
                   index % THREADS, doing);
    }
}

int main(void) {
    /* On a GPU the kernels must last long enough to overlap. */
    const int scale = is_host_platform() ? 1 : 8;
    kiln_plan *plans[MOST_OPERATIONS] = {NULL};
    operations = count_operations();
    for (int operation = 0; operation < operations; operation++) {
        make_layer(&jobs[operation], operation, 2 * scale, 8 * scale, 6 * scale);
        if (!CHECK_OK(plan_layer(&jobs[operation], NULL, &plans[operation]))) {
            return test_status();
        }
        for (int number = 0; number < THREADS; number++) {
            verify_alone(&runs[number][operation], &jobs[operation], plans[operation], number);
        }
    }
    check_threads(run_own_plans, "with its own plan");
    check_threads(replay_shared_plans, "replaying a shared plan");
    for (int operation = 0; operation < operations; operation++) {
        kiln_plan_destroy(plans[operation]);
        for (int number = 0; number < THREADS; number++) {
            bench_trial_close(&runs[number][operation].trial);
        }
    }
    return test_status();
}
