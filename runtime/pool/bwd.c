/* The public functions of pooling backward. */
#include "core/fields.h"
#include "core/plan.h"
#include "pool/log.h"
#include "pool/problem.h"

extern const kiln_operation kiln_pool_bwd_table;

const kiln_operation *kiln_pool_bwd_operation(void) {
    return &kiln_pool_bwd_table;
}

static kiln_status check_mode(const kiln_pool_bwd_desc *desc) {
    const kiln_pool_mode mode = desc->mode;
    if (mode == KILN_POOL_ABSMAX || mode == KILN_POOL_NORM1 || mode == KILN_POOL_NORM2) {
        return kiln_invalid("mode is %s, whose gradient depends on x; pooling backward takes max, "
                            "min, avg and sum",
                            kiln_pool_mode_name(mode));
    }
    if (kiln_pool_selects(mode) && desc->indices.dtype == KILN_NO_DTYPE) {
        return kiln_invalid(
            "indices.dtype is not set, but mode %s needs the forward pass's indices",
            kiln_pool_mode_name(mode));
    }
    return KILN_OK;
}

kiln_status kiln_pool_bwd_plan(const kiln_pool_bwd_desc *desc, const kiln_plan_options *options,
                               kiln_plan **plan) {
    kiln_pool_bwd_desc known;
    KILN_TRY(kiln_plan_begin(plan));
    KILN_TRY(kiln_read_struct("desc", desc, KILN_SIZE_THROUGH(kiln_pool_bwd_desc, divisor), &known,
                              sizeof known));
    KILN_TRY(check_mode(&known));
    const kiln_pool_fwd_desc forward = {
        .x = known.dx,
        .y = known.dy,
        .indices = known.indices,
        .window = known.window,
        .mode = known.mode,
        .index_kind = known.index_kind,
        .divisor = known.divisor,
    };
    kiln_pool_problem problem = {.common.operation = &kiln_pool_bwd_table, .is_backward = true};
    KILN_TRY(kiln_pool_describe(&problem, &forward));
    problem.common.types[1] = known.dy.dtype;
    KILN_TRY(kiln_log_pool(&problem, &forward));
    return kiln_plan_create(&problem.common, options, plan);
}

kiln_status kiln_pool_bwd_run(const kiln_plan *plan, const kiln_pool_bwd_buffers *buffers,
                              void *workspace, size_t workspace_bytes, kiln_stream stream) {
    kiln_pool_bwd_buffers known;
    KILN_TRY(kiln_read_struct("buffers", buffers, KILN_SIZE_THROUGH(kiln_pool_bwd_buffers, dx),
                              &known, sizeof known));
    const kiln_call call =
        kiln_make_call(&kiln_pool_bwd_table, &known, workspace, workspace_bytes, stream);
    return kiln_plan_run(plan, &kiln_pool_bwd_table, &call);
}
