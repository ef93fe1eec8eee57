/* A schedule's workspace is what it holds, and then one part that its children use in turn. */
#include "core/child.h"

#include "core/arithmetic.h"
#include "core/choose.h"
#include "platform/platform.h"

#include <stdlib.h>

/* Parts of the workspace share no cache line. */
enum { PART_BYTES = 256 };

kiln_view kiln_operand_view(const kiln_problem *problem, int index) {
    return (kiln_view){problem->operands[index].tensor, {.operand = index}};
}

static size_t held_bytes(const kiln_schedule *schedule) {
    return schedule->workspace_bytes - schedule->children.workspace_bytes;
}

static size_t whole_parts(size_t bytes) {
    return (size_t)kiln_round_up((int64_t)bytes, PART_BYTES);
}

kiln_place kiln_hold_bytes(kiln_schedule *schedule, size_t bytes) {
    const size_t offset = whole_parts(held_bytes(schedule));
    schedule->workspace_bytes = offset + whole_parts(bytes) + schedule->children.workspace_bytes;
    return (kiln_place){.operand = KILN_IN_WORKSPACE, .offset = (int64_t)offset};
}

kiln_view kiln_hold_view(kiln_schedule *schedule, const kiln_tensor *tensor) {
    return (kiln_view){*tensor, kiln_hold_bytes(schedule, (size_t)kiln_tensor_span(tensor).end)};
}

void kiln_begin_loop(kiln_schedule *schedule, int64_t turns) {
    kiln_begin_nested_loop(schedule, turns, 1);
}

void kiln_begin_nested_loop(kiln_schedule *schedule, int64_t turns, int32_t inner_turns) {
    kiln_loop *loop = &schedule->children.loop;
    *loop = (kiln_loop){loop->number + 1, inner_turns, turns};
}

static int64_t count_runs(kiln_loop loop) {
    return loop.turns * loop.inner_turns;
}

static int32_t alignment_at(const kiln_request *request, kiln_place place) {
    const int32_t base = place.operand == KILN_IN_WORKSPACE
                             ? KILN_WORKSPACE_ALIGNMENT
                             : kiln_operand_alignment(request, place.operand);
    const int64_t distances = place.offset | place.step | place.inner_step;
    return distances == 0 ? base : (int32_t)kiln_min(base, distances & -distances);
}

/* What is left of the parent's request. It tells the problem how its buffers are aligned. */
static kiln_request narrow(const kiln_request *request, const kiln_schedule *schedule,
                           kiln_problem *problem, const kiln_place *places) {
    const size_t held = whole_parts(held_bytes(schedule));
    kiln_request narrowed = {
        .problem = problem,
        .device = request->device,
        .workspace_limit = request->workspace_limit > held ? request->workspace_limit - held : 0,
        .alignment = INT32_MAX,
        .is_hasty = request->is_hasty,
        .time_to_beat = (request->time_to_beat - schedule->microseconds) /
                        (double)count_runs(schedule->children.loop),
    };
    for (int index = 0; index < problem->operand_count; index++) {
        kiln_operand *operand = &problem->operands[index];
        if (operand->name != NULL) {
            operand->alignment = alignment_at(request, places[index]);
            narrowed.alignment = (int32_t)kiln_min(narrowed.alignment, operand->alignment);
        }
    }
    return narrowed;
}

static void add_needs(kiln_schedule *schedule, const kiln_child *child) {
    const kiln_schedule *own = &child->schedule;
    schedule->microseconds += own->microseconds * (double)count_runs(child->loop);
    if (own->workspace_bytes > schedule->children.workspace_bytes) {
        schedule->workspace_bytes = whole_parts(held_bytes(schedule)) + own->workspace_bytes;
        schedule->children.workspace_bytes = own->workspace_bytes;
    }
    for (int index = 0; index < child->operand_count; index++) {
        if (own->alignments[index] > 0 && child->places[index].operand != KILN_IN_WORKSPACE) {
            int32_t *needed = &schedule->alignments[child->places[index].operand];
            *needed = (int32_t)kiln_max(*needed, own->alignments[index]);
        }
    }
}

/* Chooses the child's instance and appends it, or gives NULL. */
static kiln_child *append(const kiln_request *narrowed, kiln_schedule *schedule,
                          const kiln_place *places) {
    const kiln_problem *problem = narrowed->problem;
    kiln_child *child = malloc(sizeof *child);
    if (child == NULL || narrowed->time_to_beat <= 0 ||
        !kiln_choose_cheapest(narrowed, &child->schedule)) {
        free(child);
        return NULL;
    }
    child->next = NULL;
    child->function = problem->function != NULL ? problem->function->name : NULL;
    child->is_main = false;
    child->is_empty = !kiln_writes_anything(problem);
    child->loop = schedule->children.loop;
    child->first_scalar = 0;
    child->operand_count = problem->operand_count;
    for (int index = 0; index < problem->operand_count; index++) {
        child->places[index] = problem->operands[index].name != NULL
                                   ? places[index]
                                   : (kiln_place){.operand = KILN_NO_OPERAND};
    }
    kiln_child **end = &schedule->children.first;
    while (*end != NULL) {
        end = &(*end)->next;
    }
    *end = child;
    add_needs(schedule, child);
    return child;
}

bool kiln_add_child(const kiln_request *request, kiln_schedule *schedule, kiln_problem *problem,
                    const kiln_place *places, int first_scalar) {
    if (!kiln_writes_anything(problem)) {
        return true;
    }
    const kiln_request narrowed = narrow(request, schedule, problem, places);
    kiln_child *child = append(&narrowed, schedule, places);
    if (child == NULL) {
        return kiln_refuse(request,
                           "it needs a child plan, which no %s instance of this build can run "
                           "within the workspace limit",
                           problem->operation->name);
    }
    child->first_scalar = first_scalar;
    return true;
}

bool kiln_add_main(const kiln_request *request, kiln_schedule *schedule, kiln_problem *problem,
                   const kiln_place *places) {
    if (schedule->workspace_bytes > request->workspace_limit) {
        return kiln_refuse(request, "it needs %zu bytes of workspace, over the limit of %zu",
                           schedule->workspace_bytes, request->workspace_limit);
    }
    const bool is_first = schedule->instance == NULL;
    kiln_request narrowed = narrow(request, schedule, problem, places);
    narrowed.split = is_first ? request->split : 0;
    narrowed.explain = request->explain;
    narrowed.instance = is_first ? request->instance : schedule->instance;
    kiln_child *child = append(&narrowed, schedule, places);
    if (child == NULL && !is_first) {
        narrowed.instance = NULL;
        child = append(&narrowed, schedule, places);
    }
    if (child == NULL) {
        return false;
    }
    child->is_main = true;
    if (is_first) {
        schedule->instance = child->schedule.instance;
        schedule->split = child->schedule.split;
    }
    return true;
}

kiln_status kiln_prepare(const kiln_schedule *schedule) {
    const kiln_instance *instance = schedule->instance;
    for (const kiln_child *child = schedule->children.first; child != NULL; child = child->next) {
        KILN_TRY(kiln_prepare(&child->schedule));
    }
    for (int index = 0; index < KILN_MAX_KERNELS && !schedule->is_frame; index++) {
        if (instance->kernels[index].entry != NULL) {
            KILN_TRY(kiln_platform_prepare(&instance->kernels[index]));
        }
    }
    return KILN_OK;
}

static kiln_status launch_child(const kiln_schedule *schedule, const kiln_child *child,
                                const kiln_call *call, int64_t run) {
    const int64_t turn = run / child->loop.inner_turns;
    const int64_t inner_turn = run % child->loop.inner_turns;
    kiln_call own = {
        .scalars = call->scalars != NULL ? call->scalars + child->first_scalar : NULL,
        .part = child->is_main ? call->part : 0,
        .workspace_bytes = child->schedule.workspace_bytes,
        .stream = call->stream,
    };
    if (own.workspace_bytes > 0) {
        own.workspace = (char *)call->workspace + held_bytes(schedule);
    }
    for (int index = 0; index < child->operand_count; index++) {
        const kiln_place place = child->places[index];
        if (place.operand == KILN_NO_OPERAND) {
            continue;
        }
        char *base =
            place.operand == KILN_IN_WORKSPACE ? call->workspace : call->buffers[place.operand];
        const int64_t offset = place.offset + turn * place.step + inner_turn * place.inner_step;
        own.buffers[index] = base != NULL ? base + offset : NULL;
    }
    return child->is_empty ? KILN_OK : kiln_launch(&child->schedule, &own);
}

kiln_status kiln_launch_children(const kiln_schedule *schedule, const kiln_call *call) {
    const kiln_child *first = schedule->children.first;
    while (first != NULL) {
        const kiln_child *end = first;
        while (end != NULL && end->loop.number == first->loop.number) {
            end = end->next;
        }
        for (int64_t run = 0; run < count_runs(first->loop); run++) {
            for (const kiln_child *child = first; child != end; child = child->next) {
                KILN_TRY(launch_child(schedule, child, call, run));
            }
        }
        first = end;
    }
    return KILN_OK;
}

kiln_status kiln_launch(const kiln_schedule *schedule, const kiln_call *call) {
    return schedule->is_frame ? kiln_launch_children(schedule, call)
                              : schedule->instance->algorithm->launch(schedule, call);
}

void kiln_free_children(kiln_schedule *schedule) {
    while (schedule->children.first != NULL) {
        kiln_child *child = schedule->children.first;
        schedule->children.first = child->next;
        kiln_free_children(&child->schedule);
        free(child);
    }
}
