/* A halo kernel's tiles, and how their boxes lie in shared memory. Every plan grows several tiles
 * for each instance, which is why the loops that do so are unrolled. */
#include "conv/weights/halo/task.h"
#include "core/arithmetic.h"

#include <math.h>

enum {
    VECTOR_BYTES = 16,
    BANK_BYTES = 128,     /* of all banks together */
    STEM_ROW_SKEW = 44,   /* bytes */
    LEAST_STEM_WIDTH = 8, /* outputs, so that each tile's rows start alike within a vector */
};

/* Bytes from pixel to pixel along each axis, and last those of the whole box. */
typedef struct box_pitches {
    int64_t of[KILN_HALO_AXES + 1];
} box_pitches;

static int64_t outputs_along(const kiln_halo_task *task, const kiln_halo_tile *tile, int axis) {
    return tile->strips[axis] * kiln_halo_strip_length(task->tuning, axis);
}

static int64_t odd_vectors(int64_t bytes) {
    return kiln_round_up(bytes, VECTOR_BYTES) | VECTOR_BYTES;
}

/* A pixel takes an odd number of vectors, and rows and planes are padded so that every output is in
 * the bank that it would be in without a halo. With an odd run and no stride, any eight strips in
 * a row then start in different banks. */
static inline box_pitches pitch_pixels(const kiln_halo_task *task, const kiln_halo_tile *tile,
                                       int64_t pixel_bytes, bool has_halo) {
    box_pitches pitches = {{odd_vectors(pixel_bytes)}};
    int64_t unbroken = pitches.of[0];
#pragma GCC unroll 4
    for (int axis = 0; axis < KILN_HALO_AXES; axis++) {
        const int64_t outputs = outputs_along(task, tile, axis);
        const int64_t bytes = pitches.of[axis] * (has_halo ? tile->inputs[axis] : outputs);
        unbroken *= outputs;
        pitches.of[axis + 1] = bytes + ((unbroken - bytes) & (BANK_BYTES - 1));
    }
    return pitches;
}

/* A stem's rows are copied as they lie, from the start of the unit that holds their first pixel. */
static int64_t stem_lead_bytes(const kiln_halo_task *task, const kiln_halo_slabs *slabs) {
    return -task->axes[KILN_HALO_W].pad * slabs->x_bytes & (task->x_unit_bytes - 1);
}

static int64_t stem_row_bytes(const kiln_halo_task *task, const kiln_halo_slabs *slabs,
                              const kiln_halo_tile *tile) {
    return stem_lead_bytes(task, slabs) + tile->inputs[KILN_HALO_W] * slabs->x_bytes;
}

/* One gather may take the end of one row of the window and the start of the next. The pitch puts
 * those two far enough apart in the banks. Interleaved rows have no room for that. */
static int64_t pitch_stem_rows(const kiln_halo_task *task, const kiln_halo_slabs *slabs,
                               const kiln_halo_tile *tile) {
    const int64_t window_bytes = task->axes[KILN_HALO_W].window * slabs->x_bytes;
    const int64_t wanted = kiln_round_up(window_bytes + STEM_ROW_SKEW, VECTOR_BYTES);
    const int64_t bytes = stem_row_bytes(task, slabs, tile);
    if (task->tuning->images > 1) {
        return kiln_round_up(bytes, VECTOR_BYTES) * task->tuning->images;
    }
    return bytes + ((wanted - bytes) & (BANK_BYTES - 1));
}

static box_pitches pitch_x(const kiln_halo_task *task, const kiln_halo_slabs *slabs,
                           const kiln_halo_tile *tile) {
    if (task->tuning->form != KILN_HALO_STEM) {
        return pitch_pixels(task, tile, slabs->x_bytes, true);
    }
    box_pitches pitches = {
        {slabs->x_bytes * task->tuning->images, pitch_stem_rows(task, slabs, tile)}};
    for (int axis = KILN_HALO_H; axis < KILN_HALO_AXES; axis++) {
        pitches.of[axis + 1] =
            pitches.of[axis] * (axis == KILN_HALO_N ? tile->strips : tile->inputs)[axis];
    }
    return pitches;
}

/* A strip's images follow each other, and then the box is a matrix without gaps. */
static box_pitches pitch_dy(const kiln_halo_task *task, const kiln_halo_slabs *slabs,
                            const kiln_halo_tile *tile) {
    if (task->tuning->images == 1) {
        return pitch_pixels(task, tile, slabs->dy_bytes, false);
    }
    box_pitches pitches = {{slabs->dy_bytes * task->tuning->images}};
    for (int axis = 0; axis < KILN_HALO_AXES; axis++) {
        pitches.of[axis + 1] = pitches.of[axis] * tile->strips[axis];
    }
    return pitches;
}

/* A bundle's last job may read filters past the last pixel, whose sums it drops. */
static bool fits_stage(const kiln_halo_task *task, const kiln_halo_slabs *slabs,
                       const kiln_halo_tile *tile) {
    const int64_t overrun = (int64_t)task->tuning->job_filters * task->problem->element_bytes;
    return pitch_x(task, slabs, tile).of[KILN_HALO_AXES] + overrun +
               pitch_dy(task, slabs, tile).of[KILN_HALO_AXES] <=
           task->tuning->stage_bytes;
}

static int64_t doubled_inputs(const kiln_halo_task *task, const kiln_halo_tile *tile, int axis) {
    return tile->inputs[axis] + outputs_along(task, tile, axis) * task->axes[axis].stride;
}

kiln_halo_tile kiln_halo_first_tile(const kiln_halo_task *task) {
    const kiln_halo_tuning *tuning = task->tuning;
    kiln_halo_tile tile;
    for (int index = 0; index < KILN_HALO_AXES; index++) {
        const kiln_halo_axis *axis = &task->axes[index];
        const bool is_w = index == KILN_HALO_W;
        const int64_t window = is_w ? task->slides * tuning->slide : axis->window;
        tile.strips[index] = is_w && tuning->form == KILN_HALO_STEM ? LEAST_STEM_WIDTH : 1;
        const int64_t outputs = outputs_along(task, &tile, index);
        const int64_t span = outputs * axis->gap;
        tile.counts[index] = span > 1 ? kiln_ceil_div(axis->output, span) : axis->output;
        tile.inputs[index] = (outputs - 1) * axis->stride + (window - 1) * axis->dilation + 1;
    }
    return tile;
}

/* The product of `values` with `other` in place of one. Its halves are shared between axes. */
static inline int64_t product_with(const int64_t values[KILN_HALO_AXES], int axis, int64_t other) {
    const int far = (axis & 2) ^ 2;
    return other * values[axis ^ 1] * (values[far] * values[far + 1]);
}

/* The axis whose doubling leaves the fewest bytes for all tiles. Starting on a row costs about as
 * much as copying a line of the cache. A position outside dy wastes products as well as a copy, so
 * dy counts twice. */
static int cheapest_axis(const kiln_halo_task *task, const kiln_halo_slabs *slabs,
                         const kiln_halo_tile *tile) {
    const int64_t *inputs = tile->inputs;
    const int64_t x_extents[KILN_HALO_AXES] = {inputs[KILN_HALO_W] * slabs->x_bytes + BANK_BYTES,
                                               inputs[KILN_HALO_H], inputs[KILN_HALO_D],
                                               inputs[KILN_HALO_N]};
    const int64_t doubled_dy_bytes = 2 * kiln_halo_tile_bytes(task, slabs, tile).dy;
    int best = KILN_HALO_W;
    double least = INFINITY;
    const bool is_whole = kiln_halo_product(tile->counts) == 1;
#pragma GCC unroll 4
    for (int axis = 0; axis < KILN_HALO_AXES; axis++) {
        if (tile->counts[axis] == 1 && !is_whole) {
            continue;
        }
        const int64_t doubled = doubled_inputs(task, tile, axis);
        const int64_t x_bytes = product_with(
            x_extents, axis, axis == KILN_HALO_W ? doubled * slabs->x_bytes + BANK_BYTES : doubled);
        const int64_t tiles = product_with(tile->counts, axis, (tile->counts[axis] + 1) >> 1);
        const double cost = (double)tiles * (double)(x_bytes + 2 * doubled_dy_bytes);
        best = cost < least ? axis : best;
        least = cost < least ? cost : least;
    }
    return best;
}

bool kiln_halo_grow_tile(const kiln_halo_task *task, const kiln_halo_slabs *slabs,
                         kiln_halo_tile *tile) {
    const int best = cheapest_axis(task, slabs, tile);
    tile->inputs[best] = doubled_inputs(task, tile, best);
    tile->strips[best] *= 2;
    tile->counts[best] = (tile->counts[best] + 1) >> 1;
    return kiln_halo_product(tile->strips) < task->tuning->step_strips ||
           fits_stage(task, slabs, tile);
}

/* Leaves one thread to each unit of a row's pixels, in all of a strip's images. */
static void set_rows(const kiln_halo_task *task, kiln_halo_box *box,
                     const int64_t extents[KILN_HALO_AXES], int64_t units) {
    box->gaps[KILN_HALO_N] = task->tuning->images;
    box->width = (int32_t)extents[KILN_HALO_W];
    box->height = kiln_make_divisor(extents[KILN_HALO_H]);
    box->depth = kiln_make_divisor(extents[KILN_HALO_D]);
    box->units = kiln_make_divisor(units);
    box->lanes = (int32_t)(extents[KILN_HALO_H] * extents[KILN_HALO_D] * extents[KILN_HALO_N] /
                           task->tuning->images * units);
}

static void set_lane_step(kiln_halo_box *box, int64_t step) {
    box->width *= box->gaps[KILN_HALO_W];
    box->lane_step = (int32_t)step * box->gaps[KILN_HALO_W];
    box->lane_pitch = (int32_t)step * box->pitches[KILN_HALO_W];
    box->lane_stride = (int64_t)box->lane_step * box->strides[KILN_HALO_W];
    box->row_lanes = kiln_make_divisor(step * box->units.value);
    box->lanes *= (int32_t)step;
}

/* Spreads the block over the rows of both boxes, about in proportion to their copies. */
static void share_rows(const kiln_halo_task *task, kiln_halo_args *args) {
    kiln_halo_box *x = &args->x_box;
    kiln_halo_box *dy = &args->dy_box;
    const int64_t copies = (int64_t)x->lanes * x->width + (int64_t)dy->lanes * dy->width;
    const int64_t dy_step = kiln_clamp(task->threads * dy->width / copies, 1, dy->width);
    const int64_t x_threads = task->threads - kiln_round_up(dy_step * dy->lanes, task->wave_size);
    set_lane_step(x, kiln_clamp(x_threads / x->lanes, 1, x->width));
    args->first_dy_lane = (int32_t)kiln_round_up(x->lanes, task->wave_size);
    set_lane_step(dy, kiln_clamp((task->threads - args->first_dy_lane) / dy->lanes, 1, dy->width));
}

static void set_channels(kiln_halo_box *box, int32_t unit_bytes, int64_t slab_bytes,
                         int64_t channel_bytes) {
    box->unit_bytes = slab_bytes % unit_bytes == 0 ? unit_bytes : slab_bytes % 4 == 0 ? 4 : 2;
    box->slab_bytes = (int32_t)slab_bytes;
    box->channel_bytes = (int32_t)channel_bytes;
}

static void set_dy_box(const kiln_halo_task *task, const kiln_halo_slabs *slabs,
                       const kiln_halo_tile *tile, kiln_halo_box *box) {
    const kiln_conv_shape *shape = &task->problem->shape;
    const box_pitches pitches = pitch_dy(task, slabs, tile);
    int64_t extents[KILN_HALO_AXES];
    for (int axis = 0; axis < KILN_HALO_AXES; axis++) {
        extents[axis] = outputs_along(task, tile, axis);
        box->strides[axis] = (int32_t)task->axes[axis].dy_stride;
        box->lengths[axis] = (int32_t)task->axes[axis].output;
        box->origins[axis] = 0;
        box->steps[axis] = (int32_t)(extents[axis] * task->axes[axis].gap);
        box->gaps[axis] = (int32_t)task->axes[axis].gap;
        box->pitches[axis] = (int32_t)pitches.of[axis];
        box->strip_pitches[axis] = box->pitches[axis];
    }
    box->output_pitch = box->pitches[KILN_HALO_W];
    box->strip_pitches[KILN_HALO_W] *= task->tuning->run;
    set_channels(box, task->dy_unit_bytes, slabs->dy_bytes,
                 shape->groups * shape->filters * task->problem->element_bytes);
    set_rows(task, box, extents, slabs->dy_bytes / box->unit_bytes);
}

/* Counts the w axis of a stem's x in units, where it was in pixels. */
static void merge_stem_pixels(const kiln_halo_task *task, const kiln_halo_slabs *slabs,
                              const kiln_halo_tile *tile, kiln_halo_args *args) {
    kiln_halo_box *box = &args->x_box;
    const int32_t unit = task->x_unit_bytes;
    const int64_t pixel = slabs->x_bytes;
    const int64_t lead = stem_lead_bytes(task, slabs);
    args->first_tap = (int32_t)lead * task->tuning->images;
    box->strides[KILN_HALO_W] = unit;
    box->pitches[KILN_HALO_W] = unit * task->tuning->images;
    box->lengths[KILN_HALO_W] = (int32_t)(box->lengths[KILN_HALO_W] * pixel / unit);
    box->origins[KILN_HALO_W] = (int32_t)((box->origins[KILN_HALO_W] * pixel - lead) / unit);
    box->steps[KILN_HALO_W] = (int32_t)(box->steps[KILN_HALO_W] * pixel / unit);
    set_channels(box, unit, 0, unit);
    kiln_halo_tile in_units = *tile;
    in_units.inputs[KILN_HALO_W] = kiln_ceil_div(stem_row_bytes(task, slabs, tile), unit);
    set_rows(task, box, in_units.inputs, 1);
}

static void set_x_box(const kiln_halo_task *task, const kiln_halo_slabs *slabs,
                      const kiln_halo_tile *tile, kiln_halo_args *args) {
    const kiln_conv_shape *shape = &task->problem->shape;
    const box_pitches pitches = pitch_x(task, slabs, tile);
    kiln_halo_box *box = &args->x_box;
    for (int index = 0; index < KILN_HALO_AXES; index++) {
        const kiln_halo_axis *axis = &task->axes[index];
        box->strides[index] = (int32_t)axis->x_stride;
        box->lengths[index] = (int32_t)axis->input;
        box->origins[index] = (int32_t)-axis->pad;
        box->steps[index] = (int32_t)(outputs_along(task, tile, index) * axis->stride * axis->gap);
        box->gaps[index] = (int32_t)axis->gap;
        box->pitches[index] = (int32_t)pitches.of[index];
        box->strip_pitches[index] = (int32_t)(pitches.of[index] * axis->stride);
        if (index < KILN_HALO_N) {
            args->tap_pitches[index] = (int32_t)(pitches.of[index] * axis->dilation);
        }
    }
    box->output_pitch = box->strip_pitches[KILN_HALO_W];
    box->strip_pitches[KILN_HALO_W] *= task->tuning->run;
    box->start = 0;
    args->dy_box.start = (int32_t)pitches.of[KILN_HALO_AXES];
    if (task->tuning->form == KILN_HALO_STEM) {
        merge_stem_pixels(task, slabs, tile, args);
        return;
    }
    args->first_tap = 0;
    set_channels(box, task->x_unit_bytes, slabs->x_bytes,
                 shape->groups * shape->channels * task->problem->element_bytes);
    set_rows(task, box, tile->inputs, slabs->x_bytes / box->unit_bytes);
}

void kiln_halo_set_tiles(const kiln_halo_task *task, const kiln_halo_slabs *slabs,
                         const kiln_halo_tile *tile, kiln_halo_args *args) {
    int32_t shift = 0;
    for (int axis = 0; axis < KILN_HALO_AXES; axis++) {
        args->strip_shifts[axis] = shift;
        args->strip_masks[axis] = (int32_t)tile->strips[axis] - 1;
        shift += __builtin_ctzll((uint64_t)tile->strips[axis]);
        if (axis < KILN_HALO_N) {
            args->phases[axis] = kiln_make_divisor(task->axes[axis].gap);
            args->tile_counts[axis] = kiln_make_divisor(tile->counts[axis]);
        }
    }
    args->strips = 1 << shift;
    const int64_t steps = kiln_ceil_div(args->strips, slabs->crews * task->tuning->step_strips);
    args->tile_products =
        (int32_t)(steps * task->tuning->step_strips * kiln_halo_strip_outputs(task->tuning));
    args->tiles = (int32_t)kiln_halo_tile_count(task, tile);
    set_dy_box(task, slabs, tile, &args->dy_box);
    set_x_box(task, slabs, tile, args);
    share_rows(task, args);
}
