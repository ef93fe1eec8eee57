#include "core/reserve.h"

#include "core/child.h"
#include "core/choose.h"

#include <stdatomic.h>
#include <stdlib.h>

void kiln_begin_reserve(kiln_reserve *reserve) {
    reserve->exists = false;
    reserve->first.children.first = NULL;
    atomic_init(&reserve->later, NULL);
}

static bool find(kiln_reserve *reserve, kiln_request request, size_t usual_bytes, bool is_hasty) {
    request.is_hasty = is_hasty;
    reserve->is_final = !is_hasty;
    kiln_request frugal = request;
    frugal.workspace_limit = usual_bytes;
    return kiln_choose_cheapest(&frugal, &reserve->first) ||
           kiln_choose_cheapest(&request, &reserve->first);
}

void kiln_choose_reserve(kiln_reserve *reserve, kiln_request request, size_t usual_bytes) {
    const bool can_wait = request.problem->bytes > 0;
    request.alignment = 1;
    request.split = 0;
    reserve->exists = (can_wait && find(reserve, request, usual_bytes, true)) ||
                      find(reserve, request, usual_bytes, false);
}

static void free_schedule(kiln_schedule *schedule) {
    kiln_free_children(schedule);
    free(schedule);
}

/* Threads that come here together all find the same, and the first one's is kept. */
static kiln_status improve(kiln_reserve *reserve, const kiln_request *request) {
    kiln_schedule *found = malloc(sizeof *found);
    if (found == NULL) {
        return kiln_fail(KILN_OUT_OF_MEMORY, "no host memory for a plan's reserve");
    }
    const bool is_better = kiln_choose_cheapest(request, found);
    const kiln_status status = is_better ? kiln_prepare(found) : KILN_OK;
    kiln_schedule *none = NULL;
    const bool is_kept =
        status == KILN_OK &&
        atomic_compare_exchange_strong(&reserve->later, &none, is_better ? found : &reserve->first);
    if (!is_kept || !is_better) {
        free_schedule(found);
    }
    return status;
}

kiln_status kiln_reserve_schedule(kiln_reserve *reserve, const kiln_problem *problem,
                                  const kiln_device_info *device, size_t workspace_bytes,
                                  const kiln_schedule **schedule) {
    if (!reserve->is_final && reserve->later == NULL) {
        const kiln_request request = {
            .problem = problem,
            .device = device,
            .workspace_limit = workspace_bytes,
            .alignment = 1,
            .time_to_beat = reserve->first.microseconds,
        };
        KILN_TRY(improve(reserve, &request));
    }
    *schedule = reserve->is_final ? &reserve->first : reserve->later;
    return KILN_OK;
}

void kiln_free_reserve(kiln_reserve *reserve) {
    kiln_schedule *later = reserve->later;
    if (later != NULL && later != &reserve->first) {
        free_schedule(later);
    }
    kiln_free_children(&reserve->first);
}
