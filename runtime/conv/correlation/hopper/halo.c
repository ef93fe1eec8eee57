/* Host logic of hopper_halo: the shape of its patches. */
#include "conv/correlation/hopper/schedule.h"
#include "core/arithmetic.h"

/* More taps would not fit in one chain of products. */
enum { MOST_PATCH_TAPS = 128, MOST_IMAGE_SHIFT = 3 };

/* What a pixel of the halo costs, as a share of one tap's products for an output. */
static const double HALO_WEIGHT = 0.25;

typedef struct patch {
    kiln_hopper_cut cut;
    int image_shift;
    int64_t counts[KILN_CONV_AXES], box[2]; /* along the kernel's axes */
    double cost;
} patch;

static patch shape_patch(const kiln_correlation_problem *problem, const kiln_hopper_tuning *tuning,
                         const int *axes, int image_shift) {
    const int64_t sizes[] = {KILN_HOPPER_PATCH_ROW >> image_shift,
                             tuning->tile_pixels / KILN_HOPPER_PATCH_ROW};
    patch made = {
        .cut = {.axes = {axes[0], axes[1], axes[2]},
                .loads = problem->reaches[axes[2]].all_taps,
                .load_bytes = (int64_t)tuning->panel_bytes << image_shift,
                .most_load_steps = 1},
        .image_shift = image_shift,
        .counts[2] = problem->reaches[axes[2]].outputs,
    };
    made.cut.pixel_tiles = kiln_ceil_div(problem->shape.batch, 1 << image_shift) * made.counts[2];
    bool fits = true;
    for (int place = 0; place < 2; place++) {
        const kiln_correlation_axis *axis = &problem->shape.axes[axes[place]];
        const kiln_correlation_reach *reach = &problem->reaches[axes[place]];
        made.counts[place] = kiln_ceil_div(reach->outputs, sizes[place]);
        made.box[place] = sizes[place] + (reach->most_taps - 1) * axis->dilation;
        fits &= made.box[place] <= KILN_MAP_MAX_BOX;
        made.cut.pixel_tiles *= made.counts[place];
        made.cut.loads *= reach->busy_phases;
        made.cut.load_bytes *= fits ? made.box[place] : 1;
        made.cut.most_load_steps *= reach->most_taps;
    }
    const int64_t least_ring =
        2 * made.cut.load_bytes + 3 * (int64_t)tuning->tile_filters * tuning->panel_bytes;
    fits &= made.cut.most_load_steps > 1 && made.cut.most_load_steps <= MOST_PATCH_TAPS &&
            least_ring <= tuning->ring_bytes;
    const double loaded_pixels =
        (double)(made.cut.loads * made.cut.load_bytes) / tuning->panel_bytes;
    made.cost =
        fits ? (double)made.cut.pixel_tiles * ((double)(problem->shape.taps * tuning->tile_pixels) +
                                               HALO_WEIGHT * loaded_pixels)
             : INFINITY;
    return made;
}

/* A patch's long side lies along one of the last two axes, and may hang over its end. */
static double most_fill(const kiln_correlation_problem *problem, const kiln_hopper_tuning *tuning) {
    double most = 0;
    for (int axis = KILN_CONV_HEIGHT; axis <= KILN_CONV_WIDTH; axis++) {
        const int64_t outputs = problem->reaches[axis].outputs;
        const int64_t covered = kiln_round_up(outputs, tuning->tile_pixels / KILN_HOPPER_PATCH_ROW);
        most = fmax(most, (double)outputs / (double)covered);
    }
    return most;
}

static patch choose_patch(const kiln_correlation_problem *problem,
                          const kiln_hopper_tuning *tuning) {
    static const int orders[][KILN_CONV_AXES] = {
        {KILN_CONV_WIDTH, KILN_CONV_HEIGHT, KILN_CONV_DEPTH},
        {KILN_CONV_HEIGHT, KILN_CONV_WIDTH, KILN_CONV_DEPTH},
    };
    patch best = {.counts = {1, 1, 1}, .cost = INFINITY};
    for (size_t order = 0; order < sizeof orders / sizeof *orders; order++) {
        for (int shift = 0; shift <= MOST_IMAGE_SHIFT; shift++) {
            const patch other = shape_patch(problem, tuning, orders[order], shift);
            best = other.cost < best.cost ? other : best;
            if (problem->reaches[orders[order][0]].outputs % (KILN_HOPPER_PATCH_ROW >> shift) ==
                0) {
                break; /* narrower patches would only have more halo */
            }
        }
    }
    return best;
}

static void map_patches(const kiln_correlation_problem *problem, const kiln_hopper_tuning *tuning,
                        const patch *chosen, kiln_hopper_state *state) {
    const kiln_correlation_shape *shape = &problem->shape;
    kiln_hopper_work *work = &state->work;
    state->source = kiln_hopper_begin_source(problem, tuning);
    kiln_map_add_axis(&state->source, shape->batch, shape->source.outer, 1 << chosen->image_shift);
    for (int place = 0; place < KILN_CONV_AXES; place++) {
        const int index = chosen->cut.axes[place];
        kiln_map_add_axis(&state->source, shape->axes[index].source, shape->source.space[index],
                          place < 2 ? chosen->box[place] : 1);
        work->axes[place].tiles = kiln_make_divisor(chosen->counts[place]);
    }
    const int32_t column_bytes = tuning->panel_bytes << chosen->image_shift;
    const int32_t row_bytes = (int32_t)chosen->box[0] * column_bytes;
    work->patch = (kiln_hopper_patch){.image_shift = chosen->image_shift, .row_bytes = row_bytes};
    for (int place = 0; place < 2; place++) {
        const bool has_taps = work->axes[place].tap_step != 0;
        work->patch.tap_bytes[place] =
            has_taps ? work->axes[place].dilation * (place == 0 ? column_bytes : row_bytes) : 0;
    }
}

static bool admits(const kiln_request *request) {
    const kiln_correlation_problem *problem = kiln_correlation_of(request);
    if (problem->shape.taps == 1) {
        return kiln_refuse(request, "a window of one tap has no halo");
    }
    if (problem->shape.axes[KILN_CONV_WIDTH].stride > 1 ||
        problem->shape.axes[KILN_CONV_HEIGHT].stride > 1) {
        return kiln_refuse(request, "along the last two axes it needs strides of 1");
    }
    return kiln_hopper_admits(request);
}

static bool schedule_halo(const kiln_request *request, kiln_schedule *schedule) {
    const kiln_correlation_problem *problem = kiln_correlation_of(request);
    const kiln_hopper_tuning *tuning = schedule->instance->tuning;
    if (kiln_hopper_tile_is_beaten(request, schedule->instance, most_fill(problem, tuning),
                                   false)) {
        return kiln_concede(schedule);
    }
    if (!kiln_hopper_accepts(request, tuning)) {
        return false;
    }
    const patch chosen = choose_patch(problem, tuning);
    if (chosen.cost == INFINITY) {
        return kiln_refuse(request,
                           "along the last two axes it needs 2 to %d taps, "
                           "and a halo that fits in shared memory",
                           MOST_PATCH_TAPS);
    }
    if (!kiln_hopper_arrange(request, schedule, &chosen.cut)) {
        return false;
    }
    if (kiln_has_conceded(schedule)) {
        return true;
    }
    map_patches(problem, tuning, &chosen, KILN_STATE(kiln_hopper_state, schedule));
    return kiln_hopper_finish(request, schedule);
}

const kiln_algorithm kiln_correlation_hopper_halo = {
    .admits = admits,
    .schedule = schedule_halo,
    .launch = kiln_hopper_launch,
};
