/* Host logic of templates/conv_correlation/hopper/before.j2 and after.j2. */
#include "conv/correlation/hopper/schedule.h"
#include "conv/fusion/operands.h"
#include "core/arithmetic.h"
#include "core/costs.h"

/* Of one unit, for each element: in the two waves that apply a function before, and in a consumer
 * that applies one after or takes statistics. */
KILN_COEFFICIENT(BEFORE_CYCLES, 0.298);
KILN_COEFFICIENT(AFTER_CYCLES, 0.01);
/* Sums for each channel take at least this, however few of a tile's filters exist. */
KILN_COEFFICIENT(LEAST_SUMS_CYCLES, 0.24);
KILN_COEFFICIENT(LEAST_STATISTICS_CYCLES, 0.165);
/* A halo's products keep shared memory busy, so what those two waves move there is not hidden. */
KILN_COEFFICIENT(HALO_BEFORE_CYCLES, 0.0791);
/* What a plain problem loses on an instance that could fuse more than a bias. */
KILN_COEFFICIENT(UNUSED_FUSION_SLOWDOWN, 1.02);

static bool has_before(const kiln_problem *problem) {
    return problem->functions[KILN_SLOT_BEFORE] != NULL;
}

static bool has_epilogue(const kiln_problem *problem) {
    return problem->functions[KILN_SLOT_AFTER] != NULL || problem->needs != 0;
}

static bool could_fuse(const kiln_instance *instance) {
    const kiln_hopper_tuning *tuning = instance->tuning;
    return instance->abilities != 0 || tuning->whole_inputs > 0 ||
           instance->slots[KILN_SLOT_BEFORE].count > 0;
}

static bool meets_padding(const kiln_correlation_problem *problem) {
    bool meets = problem->is_transposed && !problem->is_pointwise;
    for (int index = 0; index < KILN_CONV_AXES; index++) {
        const kiln_conv_axis *axis = &problem->layer_axes[index];
        meets |= axis->pad > 0 || (axis->output - 1) * axis->stride >= axis->input;
    }
    return meets;
}

bool kiln_hopper_arrange_fusion(const kiln_request *request, const kiln_hopper_cut *cut,
                                kiln_hopper_arrangement *made) {
    const kiln_correlation_problem *problem = kiln_correlation_of(request);
    if (has_before(&problem->common)) {
        if (cut->most_load_steps == 1 && (problem->shape.taps > 1 || meets_padding(problem))) {
            return kiln_refuse(request,
                               "it applies a function before only one tap, without padding");
        }
        made->source_stages = kiln_min(made->source_stages, KILN_HOPPER_MOST_PREPARED_STAGES);
    }
    if (has_epilogue(&problem->common) &&
        (problem->accumulates || problem->target_dtype != problem->dtype)) {
        return kiln_refuse(request, "its fused epilogue neither accumulates nor writes f32");
    }
    if (kiln_has_parts(&problem->common)) {
        made->clusters -= made->clusters % (made->filter_tiles * problem->shape.groups);
    }
    return made->clusters > 0 ||
           kiln_refuse(request, "sums for each channel need a block for each tile of filters");
}

bool kiln_hopper_schedule_fusion(const kiln_request *request, kiln_schedule *schedule,
                                 const kiln_hopper_cut *cut) {
    const kiln_correlation_problem *problem = kiln_correlation_of(request);
    const kiln_device_info *device = request->device;
    const kiln_hopper_tuning *tuning = schedule->instance->tuning;
    kiln_hopper_state *state = KILN_STATE(kiln_hopper_state, schedule);
    const kiln_hopper_arrangement *made = &state->arrangement;
    const double unit_microseconds =
        (double)kiln_ceil_div(made->tiles, made->clusters) / device->clock_megahertz;
    if (has_before(&problem->common)) {
        const double sources =
            (double)(cut->loads * made->panels * cut->load_bytes) / problem->element_bytes;
        schedule->microseconds = KILN_OVERLAP(4, schedule->microseconds,
                                              sources * BEFORE_CYCLES(device) * unit_microseconds);
        if (cut->most_load_steps > 1) {
            schedule->microseconds += sources * HALO_BEFORE_CYCLES(device) * unit_microseconds;
        }
    }
    if (has_epilogue(&problem->common)) {
        const double targets = (double)problem->phases * tuning->tile_filters * tuning->tile_pixels;
        schedule->microseconds +=
            targets * AFTER_CYCLES(device) * unit_microseconds / tuning->turns;
        if (kiln_has_parts(&problem->common)) {
            /* The functions that have sums all read a whole input. */
            const double least = tuning->whole_inputs > 0 ? LEAST_SUMS_CYCLES(device)
                                                          : LEAST_STATISTICS_CYCLES(device);
            schedule->microseconds =
                fmax(schedule->microseconds, targets * least * unit_microseconds);
        }
    }
    if (!kiln_is_fused(&problem->common) && could_fuse(schedule->instance)) {
        schedule->microseconds *= UNUSED_FUSION_SLOWDOWN(device);
    }
    for (int place = 0; place < KILN_CONV_AXES; place++) {
        state->source_lengths[place] = (int32_t)problem->shape.axes[cut->axes[place]].source;
    }
    const kiln_epilogue_kind kind = {
        .whole_inputs = tuning->whole_inputs,
        .last_is_whole = true,
        .parts = made->clusters / (made->filter_tiles * problem->shape.groups) * tuning->blocks *
                 tuning->turns,
    };
    return kiln_schedule_prologue(request, schedule, &state->prologue) &&
           kiln_schedule_epilogue(request, schedule, kind, &state->epilogue);
}

kiln_hopper_fusion kiln_hopper_bind_fusion(const kiln_schedule *schedule, const kiln_call *call) {
    const kiln_hopper_state *state = KILN_STATE(const kiln_hopper_state, schedule);
    const kiln_hopper_tuning *tuning = schedule->instance->tuning;
    const int32_t *lengths = state->source_lengths;
    return (kiln_hopper_fusion){
        .prologue = kiln_bind_prologue(&state->prologue, call),
        .epilogue = kiln_bind_epilogue(&state->epilogue, call),
        .source_lengths = {lengths[0], lengths[1], lengths[2]},
        .patch_row =
            kiln_make_divisor(kiln_max(state->work.patch.row_bytes / tuning->panel_bytes, 1)),
    };
}
