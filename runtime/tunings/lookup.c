#include "core/choose.h"
#include "tunings/tunings.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct {
    kiln_tunings *tunings;
    kiln_status status;
    char message[KILN_MESSAGE_BYTES];
} environment;

static void load_environment(void) {
    const char *path = getenv("KILN_TUNINGS");
    if (path != NULL && *path != '\0') {
        environment.status = kiln_tunings_load(path, &environment.tunings);
        snprintf(environment.message, sizeof environment.message, "%s", kiln_last_error());
    }
}

uint64_t kiln_problem_key(const kiln_problem *problem) {
    uint64_t key = kiln_mix_text(problem->settings_key, problem->operation->name);
    if (problem->function != NULL) {
        key = kiln_mix_text(key, problem->function->name);
    }
    for (int index = 0; index < problem->operand_count; index++) {
        const kiln_operand *operand = &problem->operands[index];
        if (operand->name == NULL) {
            continue;
        }
        key = kiln_mix(key, index << 16 | (int)operand->tensor.dtype << 8 | operand->tensor.rank);
        for (int axis = 0; axis < operand->tensor.rank; axis++) {
            key = kiln_mix(key, operand->tensor.lengths[axis]);
            key = kiln_mix(key, operand->tensor.strides[axis]);
        }
    }
    return key;
}

int kiln_compare_entries(const void *first, const void *second) {
    const kiln_tuning_entry *a = first;
    const kiln_tuning_entry *b = second;
    if (a->problem_key != b->problem_key) {
        return a->problem_key < b->problem_key ? -1 : 1;
    }
    return strcmp(a->device, b->device);
}

static bool follow(const kiln_request *request, const kiln_tunings *source,
                   const kiln_tuning_entry *entry, kiln_schedule *schedule, char *reason) {
    kiln_request tuned = *request;
    tuned.split = request->split != 0 ? request->split : entry->split;
    const kiln_table_row *row = NULL;
    const kiln_instance *instance =
        kiln_find_instance(request->problem->operation, entry->instance, &row);
    const bool applies = instance != NULL && kiln_try_instance(&tuned, row, instance, schedule);
    const size_t used = strlen(reason);
    if (applies) {
        snprintf(reason + used, KILN_MESSAGE_BYTES - used, "it is the winner in %s", source->name);
    } else {
        snprintf(reason + used, KILN_MESSAGE_BYTES - used,
                 "the entry in %s was skipped (%s %s), and ", source->name, entry->instance,
                 instance == NULL ? "is not in this build" : "refuses these options");
    }
    return applies;
}

kiln_status kiln_choose_tuned(const kiln_request *request, const kiln_tunings *own,
                              kiln_schedule *schedule, char *reason, bool *is_found) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_environment);
    if (environment.status != KILN_OK) {
        return kiln_fail(environment.status, "%s (from KILN_TUNINGS)", environment.message);
    }
    const kiln_tunings *sources[] = {own, environment.tunings,
                                     &request->problem->operation->tunings};
    const kiln_tuning_entry wanted = {.problem_key = kiln_problem_key(request->problem),
                                      .device = request->device->name};
    *is_found = false;
    for (size_t index = 0; index < sizeof sources / sizeof sources[0] && !*is_found; index++) {
        const kiln_tunings *source = sources[index];
        if (source != NULL && source->count > 0) {
            const kiln_tuning_entry *entry = bsearch(&wanted, source->entries, source->count,
                                                     sizeof wanted, kiln_compare_entries);
            *is_found = entry != NULL && follow(request, source, entry, schedule, reason);
        }
    }
    return KILN_OK;
}
