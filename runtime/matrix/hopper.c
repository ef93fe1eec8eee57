#include "matrix/hopper.h"

#include "core/costs.h"
#include "platform/platform.h"

enum { ELEMENT_BYTES = 2, MOST_COPY_BYTES = 16, MOST_SPLIT = 8, PANEL = KILN_MATRIX_PANEL };

KILN_COEFFICIENT(START_MICROSECONDS, 2.0);

static int32_t copy_bytes(const kiln_matrix_hopper_side *side, uintptr_t alignment) {
    const uintptr_t bits = (uintptr_t)side->vector * ELEMENT_BYTES | alignment | MOST_COPY_BYTES;
    return (int32_t)(bits & -bits);
}

bool kiln_matrix_hopper_schedule(const kiln_request *request, kiln_schedule *schedule,
                                 kiln_matrix_hopper_work *work) {
    const kiln_matrix_hopper_tuning *tuning = schedule->instance->tuning;
    work->tiles = work->groups * kiln_ceil_div(work->image.places, tuning->tile.image.places) *
                  kiln_ceil_div(work->plain.places, tuning->tile.plain.places);
    if (work->tiles > KILN_MAX_GRID_X) {
        return kiln_refuse(request, "it would need more blocks than a grid has");
    }
    if (request->split > MOST_SPLIT || (request->split & (request->split - 1)) != 0) {
        return kiln_refuse(request, "it splits 1, 2, 4 or 8 ways");
    }
    if (request->split > 1 && (request->split * PANEL > work->most_depth + PANEL - 1 ||
                               work->tiles * request->split > 1200)) {
        return kiln_refuse(request, "no");
    }
    schedule->split = work->team = (int32_t)kiln_max(request->split, 1);
    schedule->microseconds = 1e4 + START_MICROSECONDS(request->device);
    return true;
}

static kiln_matrix_hopper_operand bind_operand(const kiln_matrix_hopper_side *side,
                                               const char *data, int64_t blocks) {
    return (kiln_matrix_hopper_operand){
        .data = data,
        .copy_bytes = copy_bytes(side, (uintptr_t)data),
        .ahead = kiln_share_prefetch(data, side->span * ELEMENT_BYTES, blocks),
    };
}

kiln_matrix_hopper_args kiln_matrix_hopper_bind(const kiln_matrix_hopper_work *work,
                                                const char *image, const char *plain) {
    return (kiln_matrix_hopper_args){
        .image = bind_operand(&work->image, image, work->tiles * work->team),
        .plain = bind_operand(&work->plain, plain, work->tiles * work->team),
        .split_shift = __builtin_ctz((unsigned)work->team),
    };
}

kiln_status kiln_matrix_hopper_launch(const kiln_schedule *schedule,
                                      const kiln_matrix_hopper_work *work, const void *args,
                                      kiln_stream stream) {
    return kiln_platform_launch_early(&schedule->instance->kernels[0],
                                      (kiln_grid){.x = work->tiles, .y = work->team},
                                      (kiln_grid){.x = 1, .y = work->team}, args, stream);
}
