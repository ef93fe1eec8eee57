#include "core/plan.h"

#include "core/child.h"
#include "core/choose.h"
#include "core/costs.h"
#include "core/reserve.h"
#include "platform/platform.h"
#include "tunings/tunings.h"

#include <stdlib.h>
#include <string.h>

struct kiln_plan {
    int device;
    char reason[KILN_MESSAGE_BYTES];
    kiln_schedule tuned;
    kiln_reserve reserve;
    size_t workspace_bytes; /* enough for any */
    kiln_problem problem;   /* the operation's own struct may go on from here */
};

static kiln_status read_options(const kiln_plan_options *given, kiln_plan_options *options) {
    *options = (kiln_plan_options){0};
    if (given != NULL) {
        KILN_TRY(kiln_read_struct("options", given, KILN_SIZE_THROUGH(kiln_plan_options, tunings),
                                  options, sizeof *options));
    }
    if (options->split < 0) {
        return kiln_invalid("options.split is %d; it cannot be negative", options->split);
    }
    if (options->alignment < 0 || (options->alignment & (options->alignment - 1)) != 0) {
        return kiln_invalid("options.alignment is %d; it must be a power of two",
                            options->alignment);
    }
    return KILN_OK;
}

static bool needs_alignment(const kiln_plan *plan) {
    for (int index = 0; index < plan->problem.operand_count; index++) {
        const size_t element_bytes = kiln_dtype_size(plan->problem.operands[index].tensor.dtype);
        if ((size_t)plan->tuned.alignments[index] > element_bytes) {
            return true;
        }
    }
    return false;
}

static void add_reason(kiln_plan *plan, const char *words) {
    strncat(plan->reason, words, sizeof plan->reason - strlen(plan->reason) - 1);
}

/* Names every child but the main ones, and gives the number named so far. */
static int add_children_to_reason(kiln_plan *plan, const kiln_schedule *schedule, int count) {
    for (const kiln_child *child = schedule->children.first; child != NULL; child = child->next) {
        if (!child->is_main) {
            add_reason(plan, count++ == 0 ? "; child plans do the rest: " : ", ");
            if (child->function != NULL) {
                add_reason(plan, child->function);
                add_reason(plan, " by ");
            }
            add_reason(plan, child->schedule.instance->name);
        }
        count = add_children_to_reason(plan, &child->schedule, count);
    }
    return count;
}

static kiln_status choose(kiln_plan *plan, kiln_request request, const kiln_plan_options *options) {
    plan->reason[0] = '\0';
    if (options->instance != NULL) {
        add_reason(plan, "the caller named it");
        return kiln_choose_named(&request, options->instance, &plan->tuned);
    }
    bool is_tuned = false;
    KILN_TRY(kiln_choose_tuned(&request, options->tunings, &plan->tuned, plan->reason, &is_tuned));
    if (!is_tuned) {
        add_reason(plan, "it has the lowest estimated time");
        if (!kiln_choose_cheapest(&request, &plan->tuned)) {
            return kiln_fail_to_choose(&request);
        }
    }
    if (options->alignment == 0 && needs_alignment(plan)) {
        kiln_choose_reserve(&plan->reserve, request, plan->tuned.workspace_bytes);
    }
    return KILN_OK;
}

static kiln_status fill_plan(kiln_plan *plan, const kiln_problem *problem,
                             const kiln_plan_options *options) {
    kiln_request request = {
        .problem = problem,
        .workspace_limit = options->workspace_limit != 0 ? options->workspace_limit : SIZE_MAX,
        .split = options->split,
        .alignment = options->alignment != 0 ? options->alignment : INT32_MAX,
        .time_to_beat = INFINITY,
    };
    plan->tuned.children.first = NULL;
    kiln_begin_reserve(&plan->reserve);
    if (kiln_supposed != NULL) {
        plan->device = -1; /* which is never current */
        request.device = &kiln_supposed->device;
        return choose(plan, request, options);
    }
    KILN_TRY(kiln_platform_device(&plan->device, &request.device));
    KILN_TRY(choose(plan, request, options));
    const bool has_reserve = plan->reserve.exists;
    const size_t reserved = has_reserve ? plan->reserve.first.workspace_bytes : 0;
    plan->workspace_bytes =
        reserved > plan->tuned.workspace_bytes ? reserved : plan->tuned.workspace_bytes;
    add_children_to_reason(plan, &plan->tuned, 0);
    KILN_TRY(kiln_prepare(&plan->tuned));
    return has_reserve ? kiln_prepare(&plan->reserve.first) : KILN_OK;
}

kiln_status kiln_plan_begin(kiln_plan **plan) {
    if (plan == NULL) {
        return kiln_invalid("plan is NULL; pass the address of a kiln_plan pointer");
    }
    *plan = NULL;
    return KILN_OK;
}

kiln_status kiln_plan_create(const kiln_problem *problem, const kiln_plan_options *options,
                             kiln_plan **plan) {
    kiln_plan_options known;
    KILN_TRY(read_options(options, &known));
    const size_t problem_bytes = problem->bytes > 0 ? problem->bytes : sizeof *problem;
    kiln_plan *made = malloc(sizeof *made + (problem_bytes - sizeof *problem));
    if (made == NULL) {
        return kiln_fail(KILN_OUT_OF_MEMORY, "no host memory for a plan");
    }
    memcpy((char *)made + offsetof(kiln_plan, problem), problem, problem_bytes);
    const kiln_status status = fill_plan(made, problem, &known);
    if (status != KILN_OK) {
        kiln_plan_destroy(made);
        return status;
    }
    *plan = made;
    return KILN_OK;
}

/* The first operand that the tuned schedule cannot address, or -1. */
static int find_misaligned(const kiln_plan *plan, const kiln_call *call) {
    for (int index = 0; index < plan->problem.operand_count; index++) {
        const int32_t needed = plan->tuned.alignments[index];
        if (needed != 0 && (uintptr_t)call->buffers[index] % (uintptr_t)needed != 0) {
            return index;
        }
    }
    return -1;
}

static kiln_status schedule_for(const kiln_plan *plan, const kiln_device_info *device,
                                const kiln_call *call, const kiln_schedule **schedule) {
    const int index = find_misaligned(plan, call);
    if (index >= 0 && !plan->reserve.exists) {
        return kiln_invalid(
            "%s is at %p, but %s needs it aligned to %d bytes; say so in options.alignment",
            plan->problem.operands[index].name, call->buffers[index], plan->tuned.instance->name,
            plan->tuned.alignments[index]);
    }
    *schedule = &plan->tuned;
    return index < 0 ? KILN_OK
                     : kiln_reserve_schedule((kiln_reserve *)&plan->reserve, &plan->problem, device,
                                             plan->workspace_bytes, schedule);
}

kiln_status kiln_plan_problem(const kiln_plan *plan, const kiln_operation *operation,
                              const kiln_problem **problem) {
    if (plan == NULL) {
        return kiln_invalid("plan is NULL");
    }
    if (plan->problem.operation != operation) {
        return kiln_invalid("plan is for %s, not %s", plan->problem.operation->name,
                            operation->name);
    }
    *problem = &plan->problem;
    return KILN_OK;
}

kiln_status kiln_plan_run(const kiln_plan *plan, const kiln_operation *operation,
                          const kiln_call *call) {
    const kiln_problem *problem = NULL;
    KILN_TRY(kiln_plan_problem(plan, operation, &problem));
    int device = 0;
    const kiln_device_info *info = NULL;
    KILN_TRY(kiln_platform_device(&device, &info));
    if (device != plan->device) {
        return kiln_invalid("plan is for device %d, but device %d is current", plan->device,
                            device);
    }
    const kiln_schedule *schedule = NULL;
    KILN_TRY(kiln_check_call(problem, call, plan->workspace_bytes));
    KILN_TRY(schedule_for(plan, info, call, &schedule));
    return kiln_writes_anything(problem) ? kiln_launch(schedule, call) : KILN_OK;
}

size_t kiln_plan_workspace_bytes(const kiln_plan *plan) {
    return plan != NULL ? plan->workspace_bytes : 0;
}

kiln_status kiln_plan_get_info(const kiln_plan *plan, kiln_plan_info *info) {
    if (plan == NULL) {
        return kiln_invalid("plan is NULL");
    }
    const kiln_plan_info known = {
        .instance = plan->tuned.instance->name,
        .reason = plan->reason,
        .workspace_bytes = plan->workspace_bytes,
        .estimated_microseconds = plan->tuned.microseconds,
        .problem_key = kiln_problem_key(&plan->problem),
        .split = plan->tuned.split,
    };
    return kiln_write_struct("info", info, KILN_SIZE_THROUGH(kiln_plan_info, split), &known,
                             sizeof known);
}

void kiln_plan_destroy(kiln_plan *plan) {
    if (plan != NULL) {
        kiln_free_children(&plan->tuned);
        kiln_free_reserve(&plan->reserve);
    }
    free(plan);
}
