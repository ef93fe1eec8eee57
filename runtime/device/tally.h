/* The mean and variance of values that a thread sees only once, safe from a large mean.
 *
 * Values are summed as distances from a center, which starts at the first of them and then follows
 * their mean. Counts are the caller's, since its channels share one. Recenter after the first 128
 * values at the latest, and then at least whenever the count has grown tenfold: once a tile will
 * do. An add is three instructions, and a recentering about ten. */
#ifndef KILN_DEVICE_TALLY_H
#define KILN_DEVICE_TALLY_H

#include "device/maths.h"

typedef struct kiln_tally {
    float center, sum, squares;
} kiln_tally;

/* `first` is one of the values that will be added. A tally that gets none may start anywhere. */
KILN_DEVICE kiln_tally kiln_begin_tally(float first) {
    const kiln_tally tally = {first, 0, 0};
    return tally;
}

/* With a weight of 1, or else with a weight and a value of 0, which add nothing. */
KILN_DEVICE void kiln_add_to_tally_if(kiln_tally *tally, float value, float weight) {
    const float distance = fmaf(-weight, tally->center, value);
    tally->sum += distance;
    tally->squares = fmaf(distance, distance, tally->squares);
}

KILN_DEVICE void kiln_add_to_tally(kiln_tally *tally, float value) {
    kiln_add_to_tally_if(tally, value, 1);
}

KILN_DEVICE void kiln_move_tally(kiln_tally *tally, float count, float center) {
    const float move = center - tally->center;
    const float sum = fmaf(-count, move, tally->sum);
    tally->squares = fmaf(-move, sum + tally->sum, tally->squares);
    tally->sum = sum;
    tally->center = center;
}

/* `count` is at least 1. */
KILN_DEVICE void kiln_recenter_tally(kiln_tally *tally, float count) {
    kiln_move_tally(tally, count, fmaf(tally->sum, kiln_fast_reciprocal(count), tally->center));
}

/* Merges two tallies about the center of the fuller one. */
KILN_DEVICE kiln_tally kiln_merge_tallies(kiln_tally a, float a_count, kiln_tally b,
                                          float b_count) {
    const kiln_tally kept = a_count >= b_count ? a : b;
    kiln_tally moved = a_count >= b_count ? b : a;
    const float moved_count = a_count >= b_count ? b_count : a_count;
    kiln_move_tally(&moved, moved_count, kept.center);
    const kiln_tally merged = {kept.center, kept.sum + moved.sum, kept.squares + moved.squares};
    return moved_count > 0 ? merged : kept;
}

/* Merges each of `width` tallies with that of lane ^ distance, and gives their count. Both are
 * constants, and the whole wave must call it. */
KILN_DEVICE float kiln_merge_lanes_tallies(kiln_tally *tallies, int width, float count,
                                           int distance) {
    const float other_count = kiln_shuffle_xor_f32(count, distance);
    KILN_UNROLL
    for (int index = 0; index < width; index++) {
        const kiln_tally other = {kiln_shuffle_xor_f32(tallies[index].center, distance),
                                  kiln_shuffle_xor_f32(tallies[index].sum, distance),
                                  kiln_shuffle_xor_f32(tallies[index].squares, distance)};
        tallies[index] = kiln_merge_tallies(tallies[index], count, other, other_count);
    }
    return count + other_count;
}

#endif
