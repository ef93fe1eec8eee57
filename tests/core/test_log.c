/* KILN_LOG gets each problem once, as a line that the bench reads as the same problem. */
#include "tests/support/check.h"
#include "tests/support/every_operation.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* As the log spells them, so each must come back as it is. */
static const char *const lines[] = {
    "batchnorm-fwd --dtype f16 --layout channels-last --shape 2,8,3,1",
    "batchnorm-fwd --dtype f64 --shape 4,3,5 --reduce-dims 0 --no-saved-stats --no-running-stats",
    "batchnorm-fwd --dtype f32 --shape 4,3 --activation relu --across-devices --strides y=1,4",
    "batchnorm-infer --dtype bf16 --shape 4,3 --type scale=bf16 --strides running_var=-2",
    "batchnorm-bwd --dtype f16 --shape 4,3,2 --stats recompute --type dy=f32 --type dx=f32",
    "batchnorm-bwd --dtype f32 --shape 4,3 --activation silu --residual --strides dresidual=1,4",
    "groupnorm-fwd --dtype f16 --layout channels-last --shape 2,6,5 --groups 3 --activation silu "
    "--residual --no-saved-stats --type y=f32",
    "groupnorm-bwd --dtype f32 --shape 2,6 --groups 2 --no-scale --no-bias --strides mean=1,2",
    "layernorm-fwd --dtype bf16 --shape 2,3,4 --reduce-dims 1,2 --rms --type scale=bf16",
    "layernorm-bwd --dtype f64 --shape 5,4 --residual",
    "pool-fwd --dtype f16 --shape 1,2,9,9 --mode max --window 3,2 --stride 2,1 --dilation 1,2 "
    "--pad 1,0 --pad-end 0,1 --ceil --nan ignore --indices window --type indices=u8",
    "pool-bwd --dtype f32 --layout channels-last --shape 1,2,9 --mode max --window 3 "
    "--indices plane --type indices=i32",
    "pool-bwd --dtype f32 --shape 1,2,9 --mode avg --window 3 --pad 1 --exclude-pad",
    "elementwise --dtype f32 --shape 4,6 --fn add --type a=f16 --strides b=0,1",
    "conv-fwd --dtype f32 --shape 1,4,7 --filters 6 --groups 2 --window 3 --math tf32 --accumulate",
    "conv-bwd-weight --dtype f16 --layout channels-last --shape 2,4,7,7 --filters 6 --window 3,1 "
    "--stride 2,2 --type dw=f32",
    "conv-fwd --dtype f16 --shape 1,4,7 --filters 6 --window 3 --after affine --type shift=f16 "
    "--before x=affine_relu --strides x.scale=2 --per-channel scale,shift",
    "conv-bwd-data --dtype bf16 --shape 2,4,8 --filters 6 --window 2 --stride 3 --statistics "
    "--after add --strides b=1,2,8",
    "conv-bwd-data --dtype f16 --shape 2,4,8 --filters 6 --window 1 --after mask_sums "
    "--per-channel scale,shift,center --channel-sum total,moment",
};

static char path[] = "/tmp/kiln-log-XXXXXX";

/* The log is written even if this build has no instance for the problem. */
static kiln_status plan_line(const char *line) {
    const bench_settings settings = {0};
    bench_job job;
    kiln_plan *plan = NULL;
    if (!bench_parse_job(&job, line, &settings)) {
        CHECK_THAT(false, "%s: %s", line, bench_message());
        return KILN_INVALID_ARGUMENT;
    }
    const kiln_status status = plan_layer(&job, NULL, &plan);
    kiln_plan_destroy(plan);
    return status;
}

static void write_log(const char *text) {
    FILE *file = fopen(path, "w");
    CHECK(file != NULL && fputs(text, file) >= 0 && fclose(file) == 0);
}

static void check_log(const char *expected) {
    static char text[BENCH_LINE_BYTES];
    FILE *file = fopen(path, "r");
    CHECK(file != NULL);
    if (file != NULL) {
        text[fread(text, 1, sizeof text - 1, file)] = '\0';
        CHECK_THAT(strcmp(text, expected) == 0, "the log has\n%sand not\n%s", text, expected);
        fclose(file);
    }
}

static void plan_first_line(int thread) {
    (void)thread;
    plan_line(lines[0]);
}

static void check_every_operation_logs(void) {
    for (int operation = 0; operation < count_operations(); operation++) {
        const char *verb = bench_operations[operation]->verb;
        bool is_listed = false;
        for (size_t index = 0; index < sizeof lines / sizeof *lines; index++) {
            is_listed |= strncmp(lines[index], verb, strlen(verb)) == 0;
        }
        CHECK_THAT(is_listed, "no line tests %s", verb);
    }
}

int main(void) {
    char expected[BENCH_LINE_BYTES] = "";
    close(mkstemp(path));
    setenv("KILN_LOG", path, 1);
    check_every_operation_logs();
    for (size_t index = 0; index < sizeof lines / sizeof *lines; index++) {
        write_log("");
        plan_line(lines[index]);
        snprintf(expected, sizeof expected, "%s\n", lines[index]);
        check_log(expected);
    }

    /* What the file held stays, and a line is not repeated. */
    snprintf(expected, sizeof expected, "%s\r\n# no end of line", lines[1]);
    write_log(expected);
    plan_line(lines[1]);
    run_threads(plan_first_line);
    append(expected, "\n%s\n", lines[0]);
    check_log(expected);

    unlink(path);
    setenv("KILN_LOG", "/", 1);
    CHECK_FAILS(plan_line(lines[0]), KILN_INVALID_ARGUMENT, "KILN_LOG is '/'");
    return test_status();
}
