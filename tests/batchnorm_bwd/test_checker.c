/* The checker must see planted faults. Each is a wrapper around a correct run. */
#include "tests/support/check.h"

extern const bench_operation bench_batchnorm_bwd;

/* In the order of templates/batchnorm_bwd/operation.yaml. */
enum { X, DY, DX = 7, DSCALE, ELEMENTS = 2000 * 8 };

typedef enum fault {
    NO_FAULT,
    DROPPED_TAIL,
    SHIFTED_INPUT,
    UNWRITTEN,
    SLIGHTLY_OFF,
    OVERRUN,
    UNDERRUN,
    CHANGED_INPUT,
    WORKSPACE_OVERRUN,
    UNSTEADY
} fault;

static fault planted;

static void change(float *element, float factor) {
    float value = 0;
    CHECK_OK(kiln_device_copy(&value, element, sizeof value));
    value = factor == 0 ? 0 : value * factor;
    CHECK_OK(kiln_device_copy(element, &value, sizeof value));
}

static kiln_status run_with_fault(const bench_problem *problem, const kiln_plan *plan,
                                  void *const *buffers, void *workspace, size_t bytes,
                                  kiln_stream stream) {
    static int runs;
    void *own[BENCH_MOST_OPERANDS];
    memcpy((void *)own, (const void *)buffers, sizeof own);
    float *last_dy = (float *)buffers[DY] + ELEMENTS - 1;
    float *dx = buffers[DX];
    float kept = 0;
    CHECK_OK(kiln_device_copy(&kept, last_dy, sizeof kept));
    change(last_dy, planted == DROPPED_TAIL ? 0 : 1);
    own[X] = planted == SHIFTED_INPUT ? (float *)buffers[X] + 8 : buffers[X];
    const kiln_status status =
        bench_batchnorm_bwd.run(problem, plan, own, workspace, bytes, stream);
    CHECK_OK(kiln_device_copy(last_dy, &kept, sizeof kept));

    float *const victims[] = {
        [UNWRITTEN] = dx + 77,
        [SLIGHTLY_OFF] = dx + 77,
        [OVERRUN] = dx + ELEMENTS,
        [UNDERRUN] = (float *)buffers[DSCALE] - 1,
        [CHANGED_INPUT] = last_dy,
        [WORKSPACE_OVERRUN] = (float *)((char *)workspace + bytes),
        [UNSTEADY] = runs++ % 2 == 0 ? dx : NULL,
    };
    const float factors[] = {
        [UNWRITTEN] = NAN, [SLIGHTLY_OFF] = 1.0001F, [UNSTEADY] = 1 + 0x1p-23F};
    if (victims[planted] != NULL) {
        change(victims[planted], factors[planted]);
    }
    return status;
}

static void check_fault(fault kind, const char *words) {
    char line[] = "batchnorm-bwd --shape 2000,8";
    bench_flags flags;
    bench_problem problem;
    bench_settings settings = bench_default_settings();
    bench_operation faulty = bench_batchnorm_bwd;
    CHECK(bench_flags_from_line(&flags, line) && bench_parse_problem(&flags, &problem));
    faulty.run = run_with_fault;
    problem.operation = &faulty;
    settings.instances = "batchnorm_bwd_multi_pass_f32_rows_b256"; /* it has a workspace */
    settings.times = false;
    planted = kind;

    bench_sweep sweep = {.problem = &problem, .settings = &settings};
    CHECK(bench_run_sweep(&sweep) == (kind == NO_FAULT ? BENCH_PASSED : BENCH_FAILED));
    CHECK_THAT(strstr(sweep.results[0].verdict.cause, words) != NULL, "fault %d gave '%s'",
               (int)kind, sweep.results[0].verdict.cause);
    bench_free_sweep(&sweep);
}

int main(void) {
    check_fault(NO_FAULT, "");
    check_fault(DROPPED_TAIL, "dx[1999,7] is");
    check_fault(SHIFTED_INPUT, "nan, but");
    check_fault(UNWRITTEN, "nan, but");
    check_fault(SLIGHTLY_OFF, "dx[9,5] is");
    check_fault(OVERRUN, "outside the elements of dx");
    check_fault(UNDERRUN, "outside the elements of dscale");
    check_fault(CHANGED_INPUT, "changed an input");
    check_fault(WORKSPACE_OVERRUN, "outside its workspace");
    check_fault(UNSTEADY, "different bits");
    return test_status();
}
