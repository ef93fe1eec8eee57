#include "conv/correlation/zones.h"

#include "core/arithmetic.h"

enum { MOST_ZONES = 8 };

/* So that no product of a length and a count overflows. */
static const int64_t MOST_REACH = 1 << 20;

/* Zones make fewer and shorter tiles, so each zoning must keep no more than this of the last one's
 * products. */
static const double MOST_KEPT = 0.9;

kiln_correlation_phase kiln_correlation_clip_phase(const kiln_correlation_axis *axis,
                                                   kiln_correlation_phase whole, int64_t first,
                                                   int64_t length) {
    const int64_t last = kiln_min(first + length, axis->target) - 1;
    const int64_t early = kiln_ceil_div(kiln_max(whole.pad - last, 0), axis->dilation);
    const int64_t end =
        kiln_ceil_div(kiln_max(axis->source + whole.pad - first, 0), axis->dilation);
    const int64_t taps = kiln_min(end, whole.taps) - early;
    if (taps <= 0) {
        return (kiln_correlation_phase){.outputs = length};
    }
    return (kiln_correlation_phase){
        .outputs = length,
        .taps = taps,
        .first_tap = whole.first_tap + early * axis->tap_step,
        .pad = whole.pad - first - early * axis->dilation,
    };
}

static bool may_have_zones(const kiln_conv_axis *axis) {
    return axis->dilation > 1 && axis->window > 1 && axis->stride == 1 &&
           kiln_max(kiln_max(axis->input, axis->output), kiln_max(axis->window, axis->dilation)) <=
               MOST_REACH;
}

/* Returns the share of the axis's products that so many zones keep, if they spare any, and sets
 * their length. */
static double weigh_zones(const kiln_correlation_problem *problem, int index, int count,
                          int32_t *length) {
    const kiln_correlation_axis *axis = &problem->shape.axes[index];
    const kiln_correlation_phase whole = kiln_correlation_find_phase(problem, index, 0);
    const int64_t own = kiln_ceil_div(axis->target, count);
    int64_t taps = 0;
    for (int64_t first = 0; first < axis->target; first += own) {
        taps += kiln_correlation_clip_phase(axis, whole, first, own).taps;
    }
    const bool spares = taps > 0 && taps * own < whole.taps * axis->target;
    *length = spares ? (int32_t)own : 0;
    return spares ? (double)(taps * own) / (double)(whole.taps * axis->target) : 1;
}

void kiln_correlation_list_zonings(kiln_correlation_problem *problem) {
    double last_kept = 1;
    for (int count = 2;
         count <= MOST_ZONES && problem->zoning_count < KILN_CORRELATION_MOST_ZONINGS; count++) {
        kiln_correlation_zoning zoning = {{0}};
        double kept = 1;
        for (int index = 0; index < KILN_CONV_AXES; index++) {
            if (may_have_zones(&problem->layer_axes[index])) {
                kept *= weigh_zones(problem, index, count, &zoning.lengths[index]);
            }
        }
        if (kept <= MOST_KEPT * last_kept) {
            problem->zonings[problem->zoning_count++] = zoning;
            last_kept = kept;
        }
    }
}

void kiln_correlation_cut_zones(kiln_correlation_problem *copy, kiln_correlation_zoning zoning) {
    copy->zones = zoning;
    for (int index = 0; index < KILN_CONV_AXES; index++) {
        if (zoning.lengths[index] > 0) {
            kiln_correlation_axis *axis = &copy->shape.axes[index];
            axis->phases = kiln_ceil_div(axis->target, zoning.lengths[index]);
            copy->phases *= axis->phases;
            copy->reaches[index] = kiln_correlation_find_reach(copy, index);
        }
    }
}
