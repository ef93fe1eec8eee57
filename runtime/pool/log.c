#include "pool/log.h"

#include "core/log.h"

kiln_status kiln_log_pool(const kiln_pool_problem *problem, const kiln_pool_fwd_desc *desc) {
    const kiln_pool_window *window = &desc->window;
    kiln_line line;
    if (!kiln_begin_line(&line, &problem->common, KILN_POOL_X)) {
        return KILN_OK;
    }
    kiln_spell(&line, "--mode %s", kiln_pool_mode_name(desc->mode));
    kiln_spell_window(&line, desc->x.rank - 2, window->lengths, window->strides, window->dilations,
                      window->pads_begin, window->pads_end);
    kiln_spell_if(&line, window->rounding == KILN_POOL_CEIL, "--ceil");
    kiln_spell_if(&line, desc->divisor == KILN_POOL_EXCLUDE_PAD, "--exclude-pad");
    kiln_spell_if(&line, desc->nan == KILN_POOL_NAN_IGNORE, "--nan ignore");
    if (desc->indices.dtype != KILN_NO_DTYPE) {
        kiln_spell(&line, "--indices %s",
                   desc->index_kind == KILN_POOL_INDEX_PLANE ? "plane" : "window");
    }
    kiln_spell_data(&line, 0, KILN_POOL_OPERANDS);
    return kiln_end_line(&line);
}
