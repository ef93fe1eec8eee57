#include "core/choose.h"

#include "core/child.h"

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

static inline bool row_serves(const kiln_request *request, const kiln_table_row *row) {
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
        if (needed > kiln_operand_alignment(request, index) &&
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

/* Candidates are scheduled one after another, and the best so far is kept. Neighbours in a table
 * mostly share their targets and their algorithm, so the last verdict on each is remembered. */
typedef struct contest {
    kiln_request request; /* with the best one's time */
    const char *good_targets;
    const kiln_algorithm *admitted, *dismissed;
    bool has_winner;
    kiln_schedule *winner, *candidate; /* they change places, so that nothing is copied */
} contest;

static kiln_schedule *begin_candidate(contest *held, const kiln_instance *instance) {
    kiln_schedule *candidate = held->candidate;
    candidate->instance = instance;
    candidate->is_frame = instance == NULL;
    candidate->children = (kiln_children){.loop = {.inner_turns = 1, .turns = 1}};
    candidate->microseconds = 0;
    candidate->workspace_bytes = 0;
    candidate->split = 1;
    for (int index = 0; index < held->request.problem->operand_count; index++) {
        candidate->alignments[index] = 0;
    }
    return candidate;
}

static inline void judge(contest *held, bool applies) {
    kiln_schedule *candidate = held->candidate;
    const double time = held->request.time_to_beat;
    const bool wins =
        applies && (candidate->microseconds < time || (!held->has_winner && time == INFINITY));
    if (wins && meets_options(&held->request, candidate)) {
        held->candidate = held->winner;
        held->winner = candidate;
        held->has_winner = true;
        held->request.time_to_beat = candidate->microseconds;
    }
    if (held->candidate->children.first != NULL) {
        kiln_free_children(held->candidate);
    }
}

static bool is_over(const contest *held) {
    return held->request.is_hasty && held->has_winner;
}

static inline bool admits(contest *held, const kiln_algorithm *algorithm) {
    const kiln_request *request = &held->request;
    if (algorithm == held->admitted) {
        return true;
    }
    bool is_admitted = algorithm->takes_negative_strides ||
                       (!request->is_hasty && (!request->problem->has_negative_stride ||
                                               kiln_refuse(request, "a stride is negative")));
    is_admitted = is_admitted && (algorithm->admits == NULL || algorithm->admits(request));
    *(is_admitted ? &held->admitted : &held->dismissed) = algorithm;
    return is_admitted;
}

static inline bool can_run(contest *held, const kiln_instance *instance) {
    const kiln_request *request = &held->request;
    if ((request->problem->needs & ~instance->abilities) != 0) {
        return kiln_refuse(request, "it cannot write all the outputs that are asked for");
    }
    if (instance->targets != held->good_targets &&
        !is_built_for(instance, request->device->target)) {
        return kiln_refuse(request, "it is built for%sand this device is %s", instance->targets,
                           request->device->target);
    }
    held->good_targets = instance->targets;
    return admits(held, instance->algorithm);
}

static inline bool find_choice(const kiln_request *request, const kiln_slot *slot,
                               const kiln_function *function, int32_t *choice) {
    int32_t member = 0;
    while (member < slot->count && slot->members[member] != function) {
        member++;
    }
    *choice = member;
    if (member < slot->count || (slot->count == 0 && function == NULL)) {
        return true;
    }
    return function != NULL ? kiln_refuse(request, "%s is not compiled into it", function->name)
                            : kiln_refuse(request, "it always applies a function");
}

static inline bool has_functions(contest *held, const kiln_instance *instance) {
    const kiln_request *request = &held->request;
#pragma GCC unroll 3
    for (int slot = 0; slot < KILN_MAX_SLOTS; slot++) {
        if (!find_choice(request, &instance->slots[slot], request->problem->functions[slot],
                         &held->candidate->choices[slot])) {
            return false;
        }
    }
    return true;
}

static inline void enter_instance(contest *held, const kiln_instance *instance) {
    judge(held, instance->algorithm->schedule(&held->request, begin_candidate(held, instance)));
}

/* A slot may be long to search, so its algorithm gets the first word. */
static void enter_row(contest *held, const kiln_table_row *row) {
    const kiln_instance *const *end = row->instances + row->count;
    for (const kiln_instance *const *next = row->instances; next < end; next++) {
        const kiln_instance *instance = *next;
        if (instance->algorithm != held->dismissed && can_run(held, instance) &&
            has_functions(held, instance)) {
            enter_instance(held, instance);
        }
    }
}

/* Here a missing function is the reason that says most. */
static void enter_named(contest *held, const kiln_table_row *row) {
    const kiln_instance *named = held->request.instance;
    for (size_t index = 0; index < row->count; index++) {
        if (row->instances[index] == named && row_serves(&held->request, row) &&
            has_functions(held, named) && can_run(held, named)) {
            enter_instance(held, named);
        }
    }
}

bool kiln_choose_cheapest(const kiln_request *request, kiln_schedule *schedule) {
    const kiln_problem *problem = request->problem;
    const kiln_table_row *rows = problem->operation->rows;
    kiln_schedule spare;
    schedule->children.first = spare.children.first = NULL;
    contest held = {.request = *request, .winner = &spare, .candidate = schedule};
    for (size_t row = 0; row < problem->operation->row_count && !is_over(&held); row++) {
        if (request->instance != NULL) {
            enter_named(&held, &rows[row]);
        } else if (row_serves(request, &rows[row])) {
            enter_row(&held, &rows[row]);
        }
    }
    for (kiln_frame *const *frame = problem->frames;
         frame != NULL && *frame != NULL && !is_over(&held); frame++) {
        memset(held.candidate->choices, 0, sizeof held.candidate->choices);
        judge(&held, (*frame)(&held.request, begin_candidate(&held, NULL)));
    }
    if (held.has_winner && held.winner == &spare) {
        *schedule = spare;
    }
    return held.has_winner;
}

bool kiln_try_instance(const kiln_request *request, const kiln_table_row *row,
                       const kiln_instance *instance, kiln_schedule *schedule) {
    kiln_request named = *request;
    named.instance = instance;
    return row_serves(request, row) && kiln_choose_cheapest(&named, schedule);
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

kiln_status kiln_fail_to_choose(const kiln_request *request) {
    const kiln_problem *problem = request->problem;
    if (request->split != 0) {
        return kiln_fail(KILN_UNSUPPORTED,
                         "options.split is %d, and no %s instance can split this problem so",
                         request->split, problem->operation->name);
    }
    kiln_request unlimited = *request;
    kiln_schedule schedule;
    unlimited.workspace_limit = SIZE_MAX;
    if (request->workspace_limit < SIZE_MAX && kiln_choose_cheapest(&unlimited, &schedule)) {
        kiln_free_children(&schedule);
        return kiln_fail(
            KILN_UNSUPPORTED,
            "options.workspace_limit is %zu, too little for this %s problem; %zu would do",
            request->workspace_limit, problem->operation->name, schedule.workspace_bytes);
    }
    return kiln_fail(KILN_UNSUPPORTED,
                     "this build has no %s instance for this problem (%s, rank %d) on %s; check "
                     "the catalog, the build filters and KILN_TARGETS",
                     problem->operation->name, spell_types(problem->types).text, problem->rank,
                     request->device->target);
}
