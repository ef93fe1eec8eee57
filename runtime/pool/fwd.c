/* The public functions of pooling forward. */
#include "core/fields.h"
#include "core/plan.h"
#include "pool/log.h"
#include "pool/problem.h"

extern const kiln_operation kiln_pool_fwd_table;

const kiln_operation *kiln_pool_fwd_operation(void) {
    return &kiln_pool_fwd_table;
}

static bool is_built(kiln_pool_mode mode) {
    for (size_t row = 0; row < kiln_pool_fwd_table.row_count; row++) {
        for (size_t index = 0; index < kiln_pool_fwd_table.rows[row].count; index++) {
            const kiln_pool_tuning *tuning = kiln_pool_fwd_table.rows[row].instances[index]->tuning;
            if (tuning->mode == mode) {
                return true;
            }
        }
    }
    return false;
}

kiln_status kiln_pool_fwd_plan(const kiln_pool_fwd_desc *desc, const kiln_plan_options *options,
                               kiln_plan **plan) {
    kiln_pool_fwd_desc known;
    kiln_pool_problem problem = {.common.operation = &kiln_pool_fwd_table};
    KILN_TRY(kiln_plan_begin(plan));
    KILN_TRY(kiln_read_struct("desc", desc, KILN_SIZE_THROUGH(kiln_pool_fwd_desc, divisor), &known,
                              sizeof known));
    KILN_TRY(kiln_pool_describe(&problem, &known));
    KILN_TRY(kiln_log_pool(&problem, &known));
    const kiln_status status = kiln_plan_create(&problem.common, options, plan);
    if (status == KILN_UNSUPPORTED && !is_built(known.mode)) {
        return kiln_fail(status,
                         "mode is %s, and this build has no pool_fwd instance for it; add it to "
                         "`mode` in the catalog's entries, and check the build filters",
                         kiln_pool_mode_name(known.mode));
    }
    return status;
}

kiln_status kiln_pool_fwd_run(const kiln_plan *plan, const kiln_pool_fwd_buffers *buffers,
                              void *workspace, size_t workspace_bytes, kiln_stream stream) {
    kiln_pool_fwd_buffers known;
    KILN_TRY(kiln_read_struct("buffers", buffers, KILN_SIZE_THROUGH(kiln_pool_fwd_buffers, indices),
                              &known, sizeof known));
    const kiln_call call =
        kiln_make_call(&kiln_pool_fwd_table, &known, workspace, workspace_bytes, stream);
    return kiln_plan_run(plan, &kiln_pool_fwd_table, &call);
}
