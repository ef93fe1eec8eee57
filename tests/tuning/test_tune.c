/* kiln-bench tune against instances that misbehave, and against being killed. This program has its
 * own list of operations, in which batchnorm's runs can be sabotaged. */
#include "bench/commands/commands.h"
#include "bench/tune/store.h"
#include "tests/support/check.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

extern const bench_operation bench_batchnorm_bwd;

static bench_operation sabotaged;
const bench_operation *const bench_operations[] = {&sabotaged, NULL};

enum { PROBLEMS = 4, FIRST_SAMPLES = 40 };

/* Every instance but the general one is sabotaged, and that is the slowest. */
static const char honest[] = "batchnorm_bwd_general_f32_b256";
static enum { NONE, DO_NOTHING, CRASH, HANG, KILL_AT_THIRD, CRASH_BEFORE_THIRD } sabotage;
static char folder[] = "/tmp/kiln-tune-XXXXXX";

static kiln_status run(const bench_problem *problem, const kiln_plan *plan, void *const *buffers,
                       void *workspace, size_t workspace_bytes, kiln_stream stream) {
    kiln_plan_info info = {.size = sizeof info};
    CHECK_OK(kiln_plan_get_info(plan, &info));
    const bool is_honest = strcmp(info.instance, honest) == 0;
    const int64_t number = problem->operands[0].tensor.lengths[0] - FIRST_SAMPLES;
    if (sabotage == DO_NOTHING && !is_honest) {
        return KILN_OK;
    }
    if ((sabotage == CRASH && !is_honest) || (sabotage == CRASH_BEFORE_THIRD && number < 2)) {
        raise(SIGKILL);
    }
    if (sabotage == KILL_AT_THIRD && number == 2) {
        kill(getppid(), SIGKILL);
    }
    while ((sabotage == HANG && !is_honest) || (sabotage == KILL_AT_THIRD && number == 2)) {
        pause();
    }
    return bench_batchnorm_bwd.run(problem, plan, buffers, workspace, workspace_bytes, stream);
}

/* Runs a command in a process of its own, and gives its exit status, or -1 if it was killed. */
static int call(bench_exit (*command)(bench_flags *), const char *arguments) {
    int status = 0;
    fflush(NULL);
    const pid_t child = fork();
    if (child == 0) {
        char line[BENCH_LINE_BYTES] = "";
        bench_flags flags;
        append(line, "%s", arguments);
        _exit(bench_flags_from_line(&flags, line) ? (int)command(&flags) : EXIT_FAILURE);
    }
    CHECK(waitpid(child, &status, 0) == child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

/* The file is whole, and has `count` entries of which at least `least_honest` name the honest
 * instance. */
static void check_file(const char *path, size_t count, size_t least_honest) {
    kiln_tunings *tunings = NULL;
    size_t honest_count = 0;
    CHECK_OK(kiln_tunings_load(path, &tunings));
    for (size_t index = 0; index < kiln_tunings_count(tunings); index++) {
        honest_count += strcmp(bench_tuning_at(tunings, index).instance, honest) == 0;
    }
    CHECK_THAT(kiln_tunings_count(tunings) == count && honest_count >= least_honest,
               "%s has %zu entries, %zu of them honest", path, kiln_tunings_count(tunings),
               honest_count);
    kiln_tunings_destroy(tunings);
}

static void test_bad_instances(void) {
    sabotage = DO_NOTHING;
    CHECK(call(bench_command_tune, "suite --output wrong --split-k 0") == BENCH_PASSED);
    check_file("wrong", PROBLEMS, PROBLEMS);
    CHECK(call(bench_command_tune, "suite --output none --instance *per_block*") == BENCH_FAILED);
    check_file("none", 0, 0);

    sabotage = CRASH;
    CHECK(call(bench_command_tune, "suite --output crashed --shard 0/4") == BENCH_PASSED);
    check_file("crashed", 1, 1);

    sabotage = HANG;
    CHECK(call(bench_command_tune, "suite --output hung --shard 1/4 --timeout 2 --split-k 0 "
                                   "--instance *[lk]_f32*_b256") == BENCH_PASSED);
    check_file("hung", 1, 1);
}

static void test_killing_and_resuming(void) {
    sabotage = KILL_AT_THIRD;
    CHECK(call(bench_command_tune, "suite --output resumed --split-k 0") == -1);
    check_file("resumed", 2, 0);
    sabotage = CRASH_BEFORE_THIRD; /* so this passes only if it leaves the first two alone */
    CHECK(call(bench_command_tune, "suite --output resumed --split-k 0") == BENCH_PASSED);
    check_file("resumed", PROBLEMS, 0);
}

static void test_shards(void) {
    sabotage = NONE;
    CHECK(call(bench_command_tune, "suite --output a --shard 1/2 --instance auto") == BENCH_PASSED);
    CHECK(call(bench_command_tune, "suite --output b --shard 2/2 --instance auto") == BENCH_PASSED);
    check_file("a", PROBLEMS / 2, 0);
    CHECK(call(bench_command_merge, "a b crashed --output all") == BENCH_PASSED);
    check_file("all", PROBLEMS, 0);
    CHECK(call(bench_command_tune, "suite --output a --shard 3/2") == BENCH_WRONG_CALL);
    CHECK(call(bench_command_tune, "a --output suite") == BENCH_WRONG_CALL); /* not overwritten */
    CHECK(call(bench_command_tune, "suite --output c --no-verify") == BENCH_WRONG_CALL);
}

int main(void) {
    sabotaged = bench_batchnorm_bwd;
    sabotaged.run = run;
    FILE *suite = mkdtemp(folder) != NULL && chdir(folder) == 0 ? fopen("suite", "w") : NULL;
    if (suite == NULL) {
        return EXIT_FAILURE;
    }
    for (int number = 0; number < PROBLEMS; number++) {
        fprintf(suite, "batchnorm-bwd --shape %d,8\n", FIRST_SAMPLES + number);
    }
    fclose(suite);
    test_bad_instances();
    test_killing_and_resuming();
    test_shards();

    static const char *const files[] = {"suite",   "wrong", "none", "crashed", "hung",
                                        "resumed", "a",     "b",    "c",       "all"};
    for (size_t index = 0; index < sizeof files / sizeof *files; index++) {
        remove(files[index]);
    }
    CHECK(rmdir(folder) == 0); /* no draft was left behind */
    return test_status();
}
