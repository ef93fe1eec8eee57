#include "batchnorm/log.h"

#include "core/log.h"

kiln_status kiln_log_batchnorm(const kiln_batchnorm_problem *problem, uint32_t reduce_axes) {
    const kiln_operand *operands = problem->common.operands;
    kiln_line line;
    if (!kiln_begin_line(&line, &problem->common, KILN_BN_X)) {
        return KILN_OK;
    }
    if (reduce_axes != 0 && reduce_axes != (((1U << operands[KILN_BN_X].tensor.rank) - 1) & ~2U)) {
        kiln_spell_axes(&line, "--reduce-dims", reduce_axes);
    }
    if (problem->common.functions[0] != NULL) {
        kiln_spell(&line, "--activation %s", problem->common.functions[0]->name);
    }
    kiln_spell_if(&line, problem->has_residual, "--residual");
    kiln_spell_if(&line, problem->batch == KILN_BATCHNORM_ACROSS_DEVICES, "--across-devices");
    if (problem->stats == KILN_STATS_RECOMPUTE && operands[KILN_BN_DY].name != NULL) {
        kiln_spell(&line, "--stats recompute");
    } else if (problem->stats == KILN_STATS_RECOMPUTE) { /* the forward pass of training */
        kiln_spell_if(&line, !operands[KILN_BN_MEAN].name && !operands[KILN_BN_INV_STD].name,
                      "--no-saved-stats");
        kiln_spell_if(&line,
                      !operands[KILN_BN_RUNNING_MEAN].name && !operands[KILN_BN_RUNNING_VAR].name,
                      "--no-running-stats");
    }
    kiln_spell_data(&line, 0, KILN_BN_WALKED_OPERANDS);
    kiln_spell_parameters(&line, KILN_BN_WALKED_OPERANDS, KILN_BN_SUMS);
    kiln_spell_data(&line, KILN_BN_RESIDUAL, KILN_BN_OPERANDS);
    return kiln_end_line(&line);
}
