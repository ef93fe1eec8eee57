#include "norm/log.h"

#include "core/log.h"

#include <inttypes.h>

kiln_status kiln_log_norm(const kiln_norm_problem *problem) {
    const kiln_norm_settings *settings = &problem->settings;
    kiln_line line;
    if (!kiln_begin_line(&line, &problem->common, KILN_NORM_X)) {
        return KILN_OK;
    }
    if (!settings->is_layer_norm) {
        kiln_spell(&line, "--groups %" PRId64, settings->groups);
    } else if (settings->reduce_axes !=
               1U << problem->common.operands[KILN_NORM_X].tensor.rank >> 1) {
        kiln_spell_axes(&line, "--reduce-dims", settings->reduce_axes);
    }
    if (settings->activation != NULL) {
        kiln_spell(&line, "--activation %s", settings->activation->name);
    }
    const bool has_bias =
        kiln_norm_has(problem, KILN_NORM_BIAS) || kiln_norm_has(problem, KILN_NORM_DBIAS);
    const bool has_residual =
        kiln_norm_has(problem, KILN_NORM_RESIDUAL) || kiln_norm_has(problem, KILN_NORM_DRESIDUAL);
    kiln_spell_if(&line, settings->kind == KILN_NORM_RMS, "--rms");
    kiln_spell_if(&line, !kiln_norm_has(problem, KILN_NORM_SCALE), "--no-scale");
    kiln_spell_if(&line, !has_bias && settings->kind != KILN_NORM_RMS, "--no-bias");
    kiln_spell_if(&line, has_residual, "--residual");
    kiln_spell_if(&line, !kiln_norm_has(problem, KILN_NORM_INV_STD), "--no-saved-stats");
    kiln_spell_data(&line, 0, KILN_NORM_DATA);
    kiln_spell_parameters(&line, KILN_NORM_DATA, KILN_NORM_OPERANDS);
    return kiln_end_line(&line);
}
