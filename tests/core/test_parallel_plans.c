/* Eight threads make the first plans of a process, for every operation, following KILN_TUNINGS, a
 * tuning file in the options and the cost model. The host-thread preset runs it under
 * ThreadSanitizer. The threads only take notes: a check's counter would order them, and so hide
 * races. */
#include "tests/support/check.h"
#include "tests/support/every_operation.h"

#include <inttypes.h>
#include <kiln/tunings.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

/* Where a layer's choice comes from. Each has its own batch size. */
enum { ENVIRONMENT, OPTIONS, COST_MODEL, SOURCES };

enum { NOTE_BYTES = 1024 };

static char paths[COST_MODEL][32] = {"/tmp/kiln-environment-XXXXXX", "/tmp/kiln-options-XXXXXX"};
static int operations;
static bench_job jobs[MOST_OPERATIONS][SOURCES];
static kiln_tunings *tunings[THREADS];
static char choices[THREADS][MOST_OPERATIONS][SOURCES][NOTE_BYTES];
static char refusals[THREADS][NOTE_BYTES];

/* An entry for the first instance that takes the layer. */
static void write_entry(FILE *file, const bench_job *job) {
    const kiln_operation *operation = job->problem.operation->instances();
    kiln_plan_options options = {.size = sizeof options};
    kiln_plan *plan = NULL;
    for (size_t index = 0; plan == NULL && index < kiln_instance_count(operation); index++) {
        options.instance = kiln_instance_name(operation, index);
        (void)plan_layer(job, &options, &plan);
    }
    kiln_plan_info info = {.size = sizeof info};
    if (CHECK_OK(kiln_plan_get_info(plan, &info))) {
        fprintf(file, "%016" PRIx64 " %s 0 1\n", info.problem_key, info.instance);
    }
    kiln_plan_destroy(plan);
}

static void write_tunings(int source) {
    kiln_device_info device = {.size = sizeof device};
    CHECK_OK(kiln_device_get_info(&device));
    FILE *file = fopen(paths[source], "w");
    if (file == NULL) {
        abort();
    }
    fprintf(file, "kiln-tunings 1\n[%s]\n", device.name);
    for (int operation = 0; operation < operations; operation++) {
        write_entry(file, &jobs[operation][source]);
    }
    CHECK(fclose(file) == 0);
}

/* In another process, because it takes plans to learn their keys. */
static bool write_files(void) {
    for (int source = 0; source < COST_MODEL; source++) {
        const int descriptor = mkstemp(paths[source]);
        if (descriptor < 0 || close(descriptor) != 0) {
            abort();
        }
    }
    const pid_t child = fork();
    if (child == 0) {
        write_tunings(ENVIRONMENT);
        write_tunings(OPTIONS);
        exit(test_status());
    }
    int status = -1;
    return CHECK(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}

static void note_choice(const bench_job *job, const kiln_tunings *own, char *note) {
    const kiln_plan_options options = {.size = sizeof options, .tunings = own};
    kiln_plan_info info = {.size = sizeof info};
    kiln_plan *plan = NULL;
    if (plan_layer(job, &options, &plan) == KILN_OK && kiln_plan_get_info(plan, &info) == KILN_OK) {
        snprintf(note, NOTE_BYTES, "%s in %d parts with %zu bytes, because %s", info.instance,
                 info.split, info.workspace_bytes, info.reason);
    } else {
        snprintf(note, NOTE_BYTES, "%s", kiln_last_error());
    }
    kiln_plan_destroy(plan);
}

static void plan_all(int number, const kiln_tunings *own) {
    for (int turn = 0; turn < operations * SOURCES; turn++) {
        const int operation = (number + turn / SOURCES) % operations;
        const int source = (number + turn) % SOURCES;
        note_choice(&jobs[operation][source], own, choices[number][operation][source]);
    }
    const kiln_plan_options wrong = {.size = sizeof wrong, .split = -1 - number};
    kiln_plan *plan = NULL;
    (void)plan_layer(&jobs[0][0], &wrong, &plan);
    snprintf(refusals[number], NOTE_BYTES, "%s", kiln_last_error());
}

static void plan_with_own_file(int number) {
    (void)kiln_tunings_load(paths[OPTIONS], &tunings[number]);
    plan_all(number, tunings[number]);
}

static void plan_with_shared_file(int number) {
    plan_all(number, tunings[0]);
}

static void check_notes(void) {
    const char *const reasons[SOURCES] = {paths[ENVIRONMENT], paths[OPTIONS], "lowest estimated"};
    for (int index = 0; index < operations * SOURCES; index++) {
        const int operation = index / SOURCES;
        const int source = index % SOURCES;
        char alone[NOTE_BYTES];
        note_choice(&jobs[operation][source], tunings[0], alone);
        CHECK_THAT(strstr(alone, reasons[source]) != NULL && strstr(alone, "skipped") == NULL,
                   "expected '%s' in: %s", reasons[source], alone);
        for (int number = 0; number < THREADS; number++) {
            const char *note = choices[number][operation][source];
            CHECK_THAT(strcmp(note, alone) == 0, "thread %d: %s; alone: %s", number, note, alone);
        }
    }
    for (int number = 0; number < THREADS; number++) {
        char words[32];
        snprintf(words, sizeof words, "split is %d;", -1 - number);
        CHECK_THAT(strstr(refusals[number], words) != NULL, "thread %d has another's error: %s",
                   number, refusals[number]);
    }
}

int main(void) {
    operations = count_operations();
    for (int index = 0; index < operations * SOURCES; index++) {
        const int source = index % SOURCES;
        make_layer(&jobs[index / SOURCES][source], index / SOURCES, 5 + source, 32, 20);
    }
    if (write_files() && CHECK(setenv("KILN_TUNINGS", paths[ENVIRONMENT], 1) == 0)) {
        run_threads(plan_with_own_file);
        check_notes();
        run_threads(plan_with_shared_file);
        check_notes();
    }
    for (int number = 0; number < THREADS; number++) {
        kiln_tunings_destroy(tunings[number]);
    }
    unlink(paths[ENVIRONMENT]);
    unlink(paths[OPTIONS]);
    return test_status();
}
