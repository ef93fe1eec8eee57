#include "core/plan.h"

#include "core/child.h"
#include "core/choose.h"
#include "core/costs.h"
#include "platform/platform.h"
#include "tunings/tunings.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

struct kiln_plan {
    int device;
    char reason[KILN_MESSAGE_BYTES];
    kiln_schedule tuned;
    /* For buffers that `tuned` cannot address. A hasty one only shows that the workspace will do,
     * and the first run that needs a reserve looks for a better one. */
    enum { NO_RESERVE, HASTY_RESERVE, BEST_RESERVE } reserve_kind;
    kiln_schedule reserve;
    _Atomic(kiln_schedule *) later_reserve;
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

static kiln_status prepare(const kiln_schedule *schedule) {
    const kiln_instance *instance = schedule->instance;
    for (const kiln_child *child = schedule->children.first; child != NULL; child = child->next) {
        KILN_TRY(prepare(&child->schedule));
    }
    for (int index = 0; index < KILN_MAX_KERNELS && !schedule->is_frame; index++) {
        if (instance->kernels[index].entry != NULL) {
            KILN_TRY(kiln_platform_prepare(&instance->kernels[index]));
        }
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

/* It gets more workspace than the tuned schedule only where nothing can do without. */
static bool find_reserve(kiln_plan *plan, kiln_request request, bool is_hasty) {
    request.alignment = 1;
    request.split = 0;
    request.is_hasty = is_hasty;
    kiln_request frugal = request;
    frugal.workspace_limit = plan->tuned.workspace_bytes;
    return kiln_choose_cheapest(&frugal, &plan->reserve) ||
           kiln_choose_cheapest(&request, &plan->reserve);
}

static void choose_reserve(kiln_plan *plan, const kiln_request *request) {
    if (request->problem->bytes > 0 && find_reserve(plan, *request, true)) {
        plan->reserve_kind = HASTY_RESERVE;
    } else if (find_reserve(plan, *request, false)) {
        plan->reserve_kind = BEST_RESERVE;
    }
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
        choose_reserve(plan, &request);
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
    plan->reserve_kind = NO_RESERVE;
    atomic_init(&plan->later_reserve, NULL);
    plan->tuned.children.first = NULL;
    plan->reserve.children.first = NULL;
    if (kiln_supposed != NULL) {
        plan->device = -1; /* which is never current */
        request.device = &kiln_supposed->device;
        return choose(plan, request, options);
    }
    KILN_TRY(kiln_platform_device(&plan->device, &request.device));
    KILN_TRY(choose(plan, request, options));
    const bool has_reserve = plan->reserve_kind != NO_RESERVE;
    const size_t reserved = has_reserve ? plan->reserve.workspace_bytes : 0;
    plan->workspace_bytes =
        reserved > plan->tuned.workspace_bytes ? reserved : plan->tuned.workspace_bytes;
    add_children_to_reason(plan, &plan->tuned, 0);
    KILN_TRY(prepare(&plan->tuned));
    return has_reserve ? prepare(&plan->reserve) : KILN_OK;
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

static void free_schedule(kiln_schedule *schedule) {
    if (schedule != NULL) {
        kiln_free_children(schedule);
    }
    free(schedule);
}

/* Threads that come here together all find the same, and the first one's is kept. */
static kiln_status improve_reserve(kiln_plan *plan, const kiln_device_info *device) {
    const kiln_request request = {
        .problem = &plan->problem,
        .device = device,
        .workspace_limit = plan->workspace_bytes,
        .alignment = 1,
        .time_to_beat = plan->reserve.microseconds,
    };
    kiln_schedule *found = malloc(sizeof *found);
    if (found == NULL) {
        return kiln_fail(KILN_OUT_OF_MEMORY, "no host memory for a plan's reserve");
    }
    const bool is_better = kiln_choose_cheapest(&request, found);
    const kiln_status status = is_better ? prepare(found) : KILN_OK;
    kiln_schedule *none = NULL;
    const bool is_kept =
        status == KILN_OK && atomic_compare_exchange_strong(&plan->later_reserve, &none,
                                                            is_better ? found : &plan->reserve);
    if (!is_kept || !is_better) {
        free_schedule(found);
    }
    return status;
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
    if (index >= 0 && plan->reserve_kind == NO_RESERVE) {
        return kiln_invalid(
            "%s is at %p, but %s needs it aligned to %d bytes; say so in options.alignment",
            plan->problem.operands[index].name, call->buffers[index], plan->tuned.instance->name,
            plan->tuned.alignments[index]);
    }
    if (index < 0 || plan->reserve_kind == BEST_RESERVE) {
        *schedule = index < 0 ? &plan->tuned : &plan->reserve;
        return KILN_OK;
    }
    if (plan->later_reserve == NULL) {
        KILN_TRY(improve_reserve((kiln_plan *)plan, device));
    }
    *schedule = plan->later_reserve;
    return KILN_OK;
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
        kiln_free_children(&plan->reserve);
        free_schedule(plan->later_reserve != &plan->reserve ? plan->later_reserve : NULL);
    }
    free(plan);
}
