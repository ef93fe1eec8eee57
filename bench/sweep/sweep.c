#include "bench/sweep/sweep.h"

#include "bench/sweep/folders.h"
#include "bench/sweep/show.h"
#include "bench/sweep/timing.h"
#include "bench/sweep/verify.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static kiln_plan_info info_of(const kiln_plan *plan) {
    kiln_plan_info info = {.size = sizeof info, .instance = ""};
    if (plan != NULL) {
        (void)kiln_plan_get_info(plan, &info);
    }
    return info;
}

static kiln_status make_plan(const bench_sweep *sweep, const char *instance, int64_t split,
                             kiln_plan **plan) {
    const kiln_plan_options options =
        bench_plan_options(sweep->settings, sweep->problem, instance, split);
    return sweep->problem->operation->plan(sweep->problem, &options, plan);
}

static bool is_selected(const bench_sweep *sweep, const char *name) {
    char glob[256] = "";
    for (size_t at = 0; at + 1 < sizeof glob && sweep->settings->instances[at] != '\0'; at++) {
        glob[at] = (char)tolower((unsigned char)sweep->settings->instances[at]);
    }
    if (strcmp(glob, "auto") == 0) {
        return strcmp(name, info_of(sweep->choice).instance) == 0;
    }
    return strcmp(glob, "all") == 0 || fnmatch(glob, name, 0) == 0;
}

/* Adds a result for each distinct split that the instance takes, or one for its refusal. */
static void add_results(bench_sweep *sweep, const char *name) {
    const kiln_plan_info choice = info_of(sweep->choice);
    const size_t first = sweep->count;
    for (int index = 0; index < sweep->settings->split_count; index++) {
        bench_result result = {.instance = name,
                               .asked_split = sweep->settings->splits[index],
                               .status = BENCH_UNCHECKED};
        bool is_new =
            make_plan(sweep, name, sweep->settings->splits[index], &result.plan) == KILN_OK;
        result.info = info_of(result.plan);
        result.is_chosen = strcmp(name, choice.instance) == 0 && result.info.split == choice.split;
        for (size_t earlier = first; earlier < sweep->count; earlier++) {
            is_new &= sweep->results[earlier].info.split != result.info.split;
        }
        if (is_new) {
            sweep->results[sweep->count++] = result;
        } else {
            kiln_plan_destroy(result.plan);
        }
    }
    if (sweep->count == first) {
        bench_result *result = &sweep->results[sweep->count++];
        *result = (bench_result){.instance = name, .status = BENCH_UNSUPPORTED};
        snprintf(result->verdict.cause, sizeof result->verdict.cause, "%s", kiln_last_error());
    }
}

static bool list_results(bench_sweep *sweep) {
    const kiln_operation *operation = sweep->problem->operation->instances();
    const size_t instances = kiln_instance_count(operation);
    sweep->results =
        bench_allocate(instances * (size_t)sweep->settings->split_count * sizeof(bench_result));
    BENCH_TRY(sweep->results != NULL);
    for (size_t index = 0; index < instances; index++) {
        if (is_selected(sweep, kiln_instance_name(operation, index))) {
            add_results(sweep, kiln_instance_name(operation, index));
        }
    }
    return true;
}

static int compare_results(const void *first, const void *second) {
    const bench_result *a = first;
    const bench_result *b = second;
    if (a->status != b->status) {
        return (int)a->status - (int)b->status;
    }
    if (a->microseconds != b->microseconds) {
        return a->microseconds < b->microseconds ? -1 : 1;
    }
    const int by_name = strcmp(a->instance, b->instance);
    return by_name != 0 ? by_name : a->info.split - b->info.split;
}

static bool may_run(const bench_sweep *sweep, const bench_result *result) {
    return sweep->before_running == NULL || sweep->before_running(result, sweep->hooks.context);
}

static void fail(bench_result *result) {
    result->status = BENCH_FAIL;
    result->microseconds = 0;
    snprintf(result->verdict.cause, sizeof result->verdict.cause, "%s", bench_message());
}

static void verify(const bench_sweep *sweep, bench_trial *trial, bench_result *result) {
    result->verdict = bench_verify(trial, result->plan);
    result->status = result->verdict.passed ? BENCH_PASS : BENCH_FAIL;
    if (sweep->hooks.after_verifying != NULL) {
        sweep->hooks.after_verifying(trial, result, sweep->hooks.context);
    }
}

static void measure(const bench_sweep *sweep, bench_trial *trial, bench_result *result) {
    const bench_settings *settings = sweep->settings;
    if (!may_run(sweep, result)) {
        fail(result);
        return;
    }
    if (settings->verifies && !sweep->seeks_winner) {
        verify(sweep, trial, result);
    }
    if (result->status == BENCH_FAIL) {
        return;
    }
    if (settings->times ? !bench_time(trial, result->plan, &result->microseconds)
                        : !settings->verifies && !bench_run_once(trial, result->plan)) {
        fail(result);
    }
}

/* The timed runs were not checked and may have written anywhere, so the inputs go up again. */
static void verify_until_one_passes(bench_sweep *sweep, bench_trial *trial, size_t count) {
    qsort(sweep->results, count, sizeof(bench_result), compare_results);
    for (size_t index = 0; index < count && sweep->results[index].status == BENCH_UNCHECKED;
         index++) {
        bench_result *result = &sweep->results[index];
        if (!may_run(sweep, result) || !bench_trial_upload(trial)) {
            fail(result);
            continue;
        }
        verify(sweep, trial, result);
        if (result->status == BENCH_PASS) {
            return;
        }
    }
}

static void show_progress(size_t done, size_t count, const char *doing) {
    if (isatty(STDERR_FILENO)) {
        fprintf(stderr, done < count ? "\r\033[K[%zu/%zu] %.64s" : "\r\033[K", done + 1, count,
                doing);
    }
}

/* The first `count` results have plans. */
static bench_exit measure_all(bench_sweep *sweep, bench_trial *trial, size_t count) {
    if (!bench_trial_open(trial, sweep->problem, sweep->settings) || !bench_open_folders(trial)) {
        return BENCH_WRONG_CALL;
    }
    if (sweep->hooks.edit_inputs != NULL) {
        sweep->hooks.edit_inputs(trial, sweep->hooks.context);
    }
    show_progress(0, count, "the reference");
    if (!bench_trial_prepare(trial) ||
        (sweep->settings->times && !bench_floor(sweep->problem, &sweep->floor_microseconds))) {
        return BENCH_FAILED;
    }
    const kiln_plan *shown = sweep->results[0].plan;
    for (size_t index = 0; index < count; index++) {
        bench_result *result = &sweep->results[index];
        show_progress(index, count, result->instance);
        measure(sweep, trial, result);
        shown = result->is_chosen ? result->plan : shown;
    }
    if (sweep->seeks_winner) {
        verify_until_one_passes(sweep, trial, count);
    }
    (void)may_run(sweep, NULL);
    size_t failures = 0;
    for (size_t index = 0; index < count; index++) {
        failures += sweep->results[index].status == BENCH_FAIL;
    }
    show_progress(count, count, "");
    if (!bench_show(trial, shown) && failures == 0) {
        return BENCH_WRONG_CALL;
    }
    bench_set_message("%zu of %zu failed", failures, count);
    return failures > 0 ? BENCH_FAILED : BENCH_PASSED;
}

/* An output that is written in place must be laid out as the input that it replaces. */
static bool check_homes(const bench_problem *problem) {
    for (int index = 0; index < problem->operand_count; index++) {
        const bench_operand *operand = &problem->operands[index];
        const bench_operand *home = &problem->operands[operand->home];
        bool is_alike =
            kiln_dtype_size(operand->tensor.dtype) == kiln_dtype_size(home->tensor.dtype);
        for (int axis = 0; axis < operand->tensor.rank; axis++) {
            is_alike &= operand->tensor.lengths[axis] <= 1 ||
                        operand->tensor.strides[axis] == home->tensor.strides[axis];
        }
        if (operand->name != NULL && !is_alike) {
            return bench_fail(
                "%s overlaps %s; writing in place needs the same element size and strides",
                operand->name, home->name);
        }
    }
    return true;
}

static void explain_nothing_ran(const bench_sweep *sweep, const char *library_message) {
    if (sweep->count == 1) {
        bench_set_message("nothing ran: %s", sweep->results[0].verdict.cause);
    } else if (sweep->choice == NULL) {
        bench_set_message("nothing ran: %s", library_message);
    } else {
        bench_set_message("nothing ran: %s --instance %.200s",
                          sweep->count > 0 ? "--explain says why no instance applies of"
                                           : "kiln-bench list has no name that matches",
                          sweep->settings->instances);
    }
}

bench_exit bench_run_sweep(bench_sweep *sweep) {
    const kiln_status status = make_plan(sweep, NULL, sweep->settings->splits[0], &sweep->choice);
    char library_message[BENCH_MESSAGE_BYTES];
    snprintf(library_message, sizeof library_message, "%s", kiln_last_error());
    if (!bench_ok(status) && status != KILN_UNSUPPORTED) {
        return status == KILN_INVALID_ARGUMENT ? BENCH_WRONG_CALL : BENCH_FAILED;
    }
    if (!check_homes(sweep->problem)) {
        return BENCH_WRONG_CALL;
    }
    sweep->device.size = sizeof sweep->device;
    if (!bench_ok(kiln_device_get_info(&sweep->device)) || !list_results(sweep)) {
        return BENCH_FAILED;
    }
    qsort(sweep->results, sweep->count, sizeof(bench_result), compare_results);
    size_t planned = 0;
    while (planned < sweep->count && sweep->results[planned].plan != NULL) {
        planned++;
    }
    if (planned == 0) {
        explain_nothing_ran(sweep, library_message);
        return BENCH_FAILED;
    }
    bench_trial trial;
    const bench_exit outcome = measure_all(sweep, &trial, planned);
    bench_trial_close(&trial);
    qsort(sweep->results, sweep->count, sizeof(bench_result), compare_results);
    return outcome;
}

void bench_free_sweep(bench_sweep *sweep) {
    for (size_t index = 0; index < sweep->count; index++) {
        kiln_plan_destroy(sweep->results[index].plan);
    }
    kiln_plan_destroy(sweep->choice);
    free(sweep->results);
}
