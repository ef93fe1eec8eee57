/* kiln-bench tune SUITE... --output FILE
 *
 * A fault on a GPU ends a process's use of it. So this process only supervises: a child does the
 * work, noting in shared memory what it is about to run, and when it dies the next child goes on
 * without that instance. The file is updated after each problem, which is all that resuming needs.
 */
#include "bench/commands/commands.h"
#include "bench/files/output.h"
#include "bench/sweep/suite.h"
#include "bench/sweep/sweep.h"
#include "bench/tune/store.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_BANNED = 64, NAME_BYTES = 200 };

/* What outlives a child. */
typedef struct progress {
    size_t line;
    char running[NAME_BYTES]; /* the instance, or empty */
    int banned_count;         /* for this line */
    char banned[MOST_BANNED][NAME_BYTES];
    size_t tuned, kept, failed;
    bench_exit outcome;
    bool is_finished;
} progress;

typedef struct tuner {
    bench_suite suite;
    bench_settings settings;
    const char *output;
    int64_t shard, shards, timeout;
    bool retunes;
    progress *shared;
} tuner;

static bool before_running(const bench_result *result, void *context) {
    const tuner *self = context;
    progress *shared = self->shared;
    if (kiln_stream_wait(NULL) != KILN_OK) { /* the last instance left the device unusable */
        _exit(EXIT_FAILURE);
    }
    shared->running[0] = '\0';
    alarm(0);
    for (int index = 0; result != NULL && index < shared->banned_count; index++) {
        if (strcmp(shared->banned[index], result->instance) == 0) {
            return bench_fail("it faulted or hung");
        }
    }
    if (result != NULL) {
        snprintf(shared->running, NAME_BYTES, "%s", result->instance);
        alarm((unsigned)self->timeout);
    }
    return true;
}

/* Whether the file has an entry for the job that this build can follow. */
static bool is_tuned(const bench_job *job, const kiln_tunings *tunings) {
    kiln_plan_options options = bench_plan_options(&job->settings, &job->problem, NULL, 0);
    kiln_device_info device = {.size = sizeof device};
    kiln_plan_info info = {.size = sizeof info};
    kiln_plan *plan = NULL;
    options.tunings = tunings;
    const bool is_planned =
        job->problem.operation->plan(&job->problem, &options, &plan) == KILN_OK &&
        kiln_plan_get_info(plan, &info) == KILN_OK && kiln_device_get_info(&device) == KILN_OK;
    kiln_plan_destroy(plan);
    for (size_t index = 0; is_planned && index < kiln_tunings_count(tunings); index++) {
        const kiln_tuning_entry entry = bench_tuning_at(tunings, index);
        if (entry.problem_key == info.problem_key && strcmp(entry.device, device.name) == 0) {
            return strcmp(entry.instance, info.instance) == 0;
        }
    }
    return false;
}

static bench_exit record_winner(const tuner *self, const bench_sweep *sweep, const char *line) {
    for (size_t index = 0; index < sweep->count; index++) {
        const bench_result *result = &sweep->results[index];
        if (result->status == BENCH_FAIL) {
            fprintf(stderr, "    left out %s: %s\n", result->instance, result->verdict.cause);
        }
    }
    if (sweep->count == 0 || sweep->results[0].status != BENCH_PASS) {
        return BENCH_FAILED;
    }
    const bench_result *winner = &sweep->results[0];
    const kiln_tuning_entry entry = {
        .problem_key = winner->info.problem_key,
        .device = sweep->device.name,
        .instance = winner->instance,
        .problem = line,
        .microseconds = winner->microseconds,
        .split = (int32_t)winner->asked_split,
    };
    fprintf(stderr, "    %.1f us: %s, split %d\n", entry.microseconds, entry.instance,
            winner->info.split);
    if (!bench_store_tunings(self->output, &entry, 1, BENCH_KEEP_NEWER)) {
        return BENCH_WRONG_CALL;
    }
    self->shared->tuned++;
    return BENCH_PASSED;
}

static bench_exit tune_line(tuner *self, const char *line, const kiln_tunings *earlier) {
    bench_job job;
    if (!bench_parse_job(&job, line, &self->settings)) {
        return BENCH_WRONG_CALL;
    }
    if (!job.settings.verifies || !job.settings.times) {
        bench_set_message("tune must verify and time; drop --no-verify and --no-time");
        return BENCH_WRONG_CALL;
    }
    if (!self->retunes && is_tuned(&job, earlier)) {
        self->shared->kept++;
        return BENCH_PASSED;
    }
    fprintf(stderr, "[%zu/%zu] %s\n", self->shared->line + 1, self->suite.count, line);
    bench_sweep sweep = {
        .problem = &job.problem,
        .settings = &job.settings,
        .hooks = {.context = self},
        .before_running = before_running,
        .seeks_winner = true,
    };
    bench_exit outcome = bench_run_sweep(&sweep);
    if (outcome != BENCH_WRONG_CALL) {
        outcome = record_winner(self, &sweep, line);
    }
    bench_free_sweep(&sweep);
    return outcome;
}

static void finish_line(const tuner *self, bench_exit outcome) {
    progress *shared = self->shared;
    if (outcome != BENCH_PASSED) {
        bench_blame_line(&self->suite.lines[shared->line]);
        shared->failed++;
        shared->outcome = bench_worse(shared->outcome, outcome);
    }
    shared->banned_count = 0;
    shared->line++;
}

static _Noreturn void work(tuner *self, const kiln_tunings *earlier, pid_t parent) {
    progress *shared = self->shared;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    while (shared->line < self->suite.count && getppid() == parent) {
        const bool is_own = (int64_t)shared->line % self->shards == self->shard % self->shards;
        finish_line(self, is_own ? tune_line(self, self->suite.lines[shared->line].text, earlier)
                                 : BENCH_PASSED);
    }
    shared->is_finished = true;
    _exit(EXIT_SUCCESS);
}

static bool supervise(tuner *self, const kiln_tunings *earlier) {
    progress *shared = self->shared;
    const pid_t parent = getpid();
    while (!shared->is_finished) {
        shared->running[0] = '\0';
        fflush(NULL);
        const pid_t child = fork();
        if (child == 0) {
            work(self, earlier, parent);
        }
        if (child < 0 || waitpid(child, NULL, 0) < 0) {
            return bench_fail("cannot run a process: %s", strerror(errno));
        }
        if (shared->running[0] != '\0' && shared->banned_count < MOST_BANNED) {
            memcpy(shared->banned[shared->banned_count++], shared->running, NAME_BYTES);
        } else if (shared->line < self->suite.count) {
            bench_set_message("the process that tuned this line died");
            finish_line(self, BENCH_FAILED);
        }
    }
    return true;
}

static bool take_shard(bench_flags *flags, tuner *self) {
    const char *text = "1/1";
    char *slash = NULL;
    char *end = NULL;
    BENCH_TRY(bench_take_text(flags, "--shard", &text));
    self->shard = strtoll(text, &slash, 10);
    self->shards = *slash == '/' ? strtoll(slash + 1, &end, 10) : 0;
    if (slash == text || self->shards < 1 || *end != '\0' || self->shard < 0 ||
        self->shard > self->shards) {
        return bench_fail("--shard is '%.40s'; use I/N, counting I from 0 or from 1", text);
    }
    return true;
}

static bool take_flags(bench_flags *flags, tuner *self, const char **paths) {
    self->settings = bench_default_settings();
    bench_sweep_all_splits(&self->settings);
    self->retunes = bench_take_switch(flags, "--retune");
    self->timeout = 300;
    return bench_require_flag(flags, "--output") &&
           bench_take_text(flags, "--output", &self->output) && take_shard(flags, self) &&
           bench_take_integer(flags, "--timeout", 1, 1 << 20, &self->timeout) &&
           bench_take_settings(flags, &self->settings) && bench_take_files(flags, paths);
}

static bench_exit tune_suite(tuner *self, const kiln_tunings *earlier) {
    self->shared =
        mmap(NULL, sizeof(progress), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    bench_exit outcome = self->suite.unreadable > 0 ? BENCH_WRONG_CALL : BENCH_PASSED;
    bench_set_message(self->shared == MAP_FAILED ? "no memory"
                                                 : "nothing ran: there is no problem line");
    /* A new file is made at once, so that a shard without lines can be merged too. */
    if (self->shared == MAP_FAILED || self->suite.count == 0 ||
        !bench_store_tunings(self->output, NULL, 0, BENCH_KEEP_NEWER) ||
        !supervise(self, earlier)) {
        outcome = bench_complain(bench_worse(outcome, BENCH_FAILED));
    } else {
        printf("%s: %zu tuned, %zu already there, %zu in error\n", self->output,
               self->shared->tuned, self->shared->kept,
               self->shared->failed + self->suite.unreadable);
        outcome = bench_worse(outcome, self->shared->outcome);
    }
    munmap(self->shared, sizeof(progress));
    return outcome;
}

bench_exit bench_command_tune(bench_flags *flags) {
    tuner self = {0};
    const char *paths[BENCH_MOST_WORDS + 1];
    kiln_tunings *earlier = NULL;
    if (!take_flags(flags, &self, paths)) {
        return bench_complain(BENCH_WRONG_CALL);
    }
    self.suite = bench_read_suites(paths);
    const bool is_ready =
        bench_check_output(self.output, BENCH_TUNINGS) && bench_load_tunings(self.output, &earlier);
    const bench_exit outcome =
        is_ready ? tune_suite(&self, earlier) : bench_complain(BENCH_WRONG_CALL);
    bench_free_suite(&self.suite);
    kiln_tunings_destroy(earlier);
    return outcome;
}
