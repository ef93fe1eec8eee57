#include "core/choose.h"

#include <stdio.h>
#include <string.h>

typedef struct types_text {
    char text[KILN_KEY_TYPES * 8];
} types_text;

static types_text spell_types(const kiln_dtype types[KILN_KEY_TYPES]) {
    types_text spelled = {""};
    size_t length = 0;
    for (int role = 0; role < KILN_KEY_TYPES && types[role] != KILN_NO_DTYPE; role++) {
        length += (size_t)snprintf(spelled.text + length, sizeof spelled.text - length, "%s%s",
                                   role > 0 ? "/" : "", kiln_dtype_name(types[role]));
    }
    return spelled;
}

static bool row_serves(const kiln_request *request, const kiln_table_row *row) {
    const kiln_problem *problem = request->problem;
    for (int role = 0; role < KILN_KEY_TYPES; role++) {
        if (row->types[role] != problem->types[role] && row->types[role] != KILN_ANY_DTYPE) {
            return kiln_refuse(request, "it is for %s, not %s", spell_types(row->types).text,
                               spell_types(problem->types).text);
        }
    }
    if ((row->ranks >> problem->rank & 1) == 0) {
        return kiln_refuse(request, "it is not for rank %d", problem->rank);
    }
    return true;
}

static bool is_built_for(const kiln_instance *instance, const char *target) {
    const char *found = strstr(instance->targets, target);
    return found != NULL && found[strlen(target)] == ' ';
}

static bool meets_options(const kiln_request *request, const kiln_schedule *schedule) {
    const kiln_problem *problem = request->problem;
    for (int index = 0; index < problem->operand_count; index++) {
        const kiln_operand *operand = &problem->operands[index];
        const int32_t needed = schedule->alignments[index];
        if (needed > request->alignment &&
            (size_t)needed > kiln_dtype_size(operand->tensor.dtype)) {
            return kiln_refuse(request, "it needs %s aligned to %d bytes", operand->name, needed);
        }
    }
    if (schedule->workspace_bytes > request->workspace_limit) {
        return kiln_refuse(request, "it needs %zu bytes of workspace, over the limit of %zu",
                           schedule->workspace_bytes, request->workspace_limit);
    }
    if (request->split != 0 && schedule->split != request->split) {
        return kiln_refuse(request, "it cannot split this problem %d ways", request->split);
    }
    return true;
}

/* Instances mostly share one list of targets. `good_targets` is the last that had the device's. */
static bool try_instance(const kiln_request *request, const kiln_instance *instance,
                         const char **good_targets, kiln_schedule *schedule) {
    if (instance->function != request->problem->function) {
        return kiln_refuse(request, "it is for another function");
    }
    if (instance->targets != *good_targets && !is_built_for(instance, request->device->target)) {
        return kiln_refuse(request, "it is built for%sand this device is %s", instance->targets,
                           request->device->target);
    }
    *good_targets = instance->targets;
    if (request->problem->has_negative_stride && !instance->algorithm->takes_negative_strides) {
        return kiln_refuse(request, "a stride is negative");
    }
    memset(schedule, 0, offsetof(kiln_schedule, state));
    schedule->instance = instance;
    schedule->split = 1;
    return instance->algorithm->schedule(request, schedule) && meets_options(request, schedule);
}

bool kiln_try_instance(const kiln_request *request, const kiln_table_row *row,
                       const kiln_instance *instance, kiln_schedule *schedule) {
    const char *good_targets = NULL;
    return row_serves(request, row) && try_instance(request, instance, &good_targets, schedule);
}

const kiln_instance *kiln_find_instance(const kiln_operation *operation, const char *name,
                                        const kiln_table_row **row) {
    for (size_t row_index = 0; row_index < operation->row_count; row_index++) {
        *row = &operation->rows[row_index];
        for (size_t index = 0; index < (*row)->count; index++) {
            if (strcmp((*row)->instances[index]->name, name) == 0) {
                return (*row)->instances[index];
            }
        }
    }
    return NULL;
}

kiln_status kiln_choose_named(const kiln_request *request, const char *name,
                              kiln_schedule *schedule) {
    const kiln_operation *operation = request->problem->operation;
    const kiln_table_row *row = NULL;
    const kiln_instance *instance = kiln_find_instance(operation, name, &row);
    if (instance == NULL) {
        return kiln_invalid(
            "options.instance is \"%.200s\", but this build has no such %s instance", name,
            operation->name);
    }
    kiln_request explained = *request;
    explained.explain = true;
    if (!kiln_try_instance(&explained, row, instance, schedule)) {
        return kiln_fail(KILN_UNSUPPORTED, "%s refuses: %s", name, kiln_last_error());
    }
    return KILN_OK;
}

bool kiln_choose_cheapest(const kiln_request *request, kiln_schedule *schedule) {
    const kiln_operation *operation = request->problem->operation;
    kiln_request contest = *request;
    kiln_schedule candidate;
    bool found = false;
    const char *good_targets = NULL;
    for (size_t row_index = 0; row_index < operation->row_count; row_index++) {
        const kiln_table_row *row = &operation->rows[row_index];
        const size_t count = row_serves(request, row) ? row->count : 0;
        for (size_t index = 0; index < count; index++) {
            if (try_instance(&contest, row->instances[index], &good_targets, &candidate) &&
                (!found || candidate.microseconds < contest.time_to_beat)) {
                *schedule = candidate;
                contest.time_to_beat = candidate.microseconds;
                found = true;
            }
        }
    }
    return found;
}

kiln_status kiln_fail_to_choose(const kiln_request *request) {
    const kiln_problem *problem = request->problem;
    if (request->split != 0) {
        return kiln_fail(KILN_UNSUPPORTED,
                         "options.split is %d, and no %s instance can split this problem so",
                         request->split, problem->operation->name);
    }
    return kiln_fail(KILN_UNSUPPORTED,
                     "this build has no %s instance for this problem (%s, rank %d) on %s; check "
                     "the catalog, the build filters and KILN_TARGETS",
                     problem->operation->name, spell_types(problem->types).text, problem->rank,
                     request->device->target);
}
