/* Host logic of the Hopper algorithm for 3x3 windows: it chooses the patch that a step loads. */
#include "conv/weights/hopper/schedule.h"
#include "core/arithmetic.h"
#include "core/costs.h"

enum { WINDOW = 3, HALO = WINDOW - 1 };
enum { DEPTH_BYTES = 32, PRODUCT_ROWS = 64 }; /* of one wgmma */
enum { MOST_ROWS = 16, LEAST_STAGES = 3, STAGE_ALIGNMENT = 1024 };

/* What a step costs besides its products, and the weight of its copies in the choice of a patch. */
KILN_COEFFICIENT(STEP_CYCLES, 60);
KILN_COEFFICIENT(CYCLES_PER_BYTE, 0.00195);
/* A block multiplies nothing until its first patch has come. */
KILN_COEFFICIENT(CYCLES_PER_FIRST_BYTE, 0.04);

typedef struct patch {
    int64_t rows, columns, images;
    int64_t x_rows, dy_columns; /* with their halos */
    int64_t x_bytes, dy_bytes;
    kiln_conv_hopper_cut cut;
} patch;

static int64_t planes_of(const kiln_conv_hopper_tuning *tuning) {
    return tuning->tile_panels / (WINDOW * WINDOW);
}

static int64_t row_pixels_of(const kiln_conv_problem *problem) {
    return DEPTH_BYTES / problem->element_bytes;
}

/* Patches of `size` pixels, a dilation apart, that cover a length. */
static int64_t count_patches(const kiln_conv_axis *axis, int64_t length, int64_t size) {
    return kiln_ceil_div(length, size * axis->dilation) * axis->dilation;
}

/* The tallest patch of so many images, up to `row_limit`, that leaves enough stages. It is evened
 * out over dy's height. */
static patch fit_patch(const kiln_request *request, const kiln_conv_hopper_tuning *tuning,
                       int64_t images, int64_t row_limit) {
    const kiln_conv_problem *problem = kiln_conv_problem_of(request);
    const kiln_conv_shape *shape = &problem->shape;
    const kiln_conv_axis *width = &shape->axes[KILN_CONV_WIDTH];
    const kiln_conv_axis *height = &shape->axes[KILN_CONV_HEIGHT];
    const int64_t pixel_bytes = tuning->panel_channels * (int64_t)problem->element_bytes;
    const int64_t row_pixels = row_pixels_of(problem);
    patch made = {
        .columns = row_pixels / images, .images = images, .cut = kiln_conv_hopper_begin_cut(shape)};
    made.dy_columns = made.columns + HALO;
    const int64_t x_row_bytes = planes_of(tuning) * row_pixels * pixel_bytes;
    const int64_t dy_row_bytes = made.dy_columns * images * pixel_bytes;
    const int64_t room = tuning->ring_bytes / LEAST_STAGES - HALO * x_row_bytes;
    const int64_t most_rows = kiln_min(room / (x_row_bytes + dy_row_bytes), row_limit);
    const int64_t lattice_rows = kiln_ceil_div(height->output, height->dilation);
    made.rows = kiln_ceil_div(lattice_rows, kiln_ceil_div(lattice_rows, most_rows));
    made.x_rows = made.rows + HALO;
    made.x_bytes = made.x_rows * x_row_bytes;
    made.dy_bytes = made.rows * dy_row_bytes;
    made.cut.stage_bytes = kiln_round_up(made.x_bytes + made.dy_bytes, STAGE_ALIGNMENT);
    /* A product's panels of dy overlap, but memcheck bounds them as if they lay end to end. */
    const int64_t checked_bytes =
        made.x_bytes + made.dy_bytes - dy_row_bytes + pixel_bytes * WINDOW * row_pixels;
    made.cut.tail_bytes = kiln_max(checked_bytes - made.cut.stage_bytes, 0);
    const int64_t bands = count_patches(height, height->output, made.rows);
    made.cut.steps = kiln_ceil_div(shape->batch, images) * shape->axes[KILN_CONV_DEPTH].output *
                     bands * count_patches(width, width->input, made.columns);
    made.cut.x_bytes = (double)made.x_bytes;
    made.cut.dy_bytes = (double)made.dy_bytes;

    /* The 16-bit types skip rows past dy's last. A consumer with a single line also skips those of
     * padding. */
    const int64_t tile_rows =
        kiln_round_up(planes_of(tuning) * WINDOW * tuning->panel_channels, PRODUCT_ROWS);
    const int64_t skipped = tuning->row_channels == PRODUCT_ROWS && height->pad > 0 ? HALO : 0;
    const int64_t rows = problem->dtype == KILN_F32 ? bands * made.rows : height->output;
    const int64_t products =
        tile_rows * tuning->tile_filters * row_pixels * (WINDOW * rows - skipped);
    made.cut.step_cycles = STEP_CYCLES(request->device) +
                           kiln_conv_hopper_cycles(problem, products) / (double)bands +
                           kiln_conv_hopper_turning_cycles(request, &made.cut);
    return made;
}

/* A block's cycles. More images in a patch waste fewer columns at the edge, and fewer rows come
 * sooner, but both load more halo. It supposes the split that fills the device and not the
 * request's, so that a split gives the same bits whoever chose it. */
static double cost_of(const kiln_device_info *device, const patch *own, int64_t tiles) {
    const double blocks_per_tile = fmax((double)device->compute_units / (double)tiles, 1);
    const double bytes = (double)own->cut.stage_bytes;
    return bytes * CYCLES_PER_FIRST_BYTE(device) +
           (double)own->cut.steps / blocks_per_tile *
               (own->cut.step_cycles + bytes * CYCLES_PER_BYTE(device));
}

static bool keep_cheaper(const kiln_device_info *device, int64_t tiles, patch other, patch *best) {
    const bool is_cheaper = cost_of(device, &other, tiles) < cost_of(device, best, tiles);
    *best = is_cheaper ? other : *best;
    return is_cheaper;
}

static patch choose_patch(const kiln_request *request, const kiln_conv_hopper_tuning *tuning) {
    const kiln_conv_problem *problem = kiln_conv_problem_of(request);
    const kiln_conv_shape *shape = &problem->shape;
    const int64_t column_tiles =
        shape->taps / tuning->tile_panels * kiln_ceil_div(shape->channels, tuning->panel_channels);
    const int64_t tiles =
        column_tiles * shape->groups * kiln_ceil_div(shape->filters, tuning->tile_filters);
    patch best = fit_patch(request, tuning, 1, MOST_ROWS);
    for (int64_t images = 2; images <= row_pixels_of(problem) && images < 2 * shape->batch;
         images *= 2) {
        keep_cheaper(request->device, tiles, fit_patch(request, tuning, images, MOST_ROWS), &best);
    }
    for (bool gains = true; gains && best.rows > 1;) {
        const patch lower = fit_patch(request, tuning, best.images, (best.rows + 1) / 2);
        gains = keep_cheaper(request->device, tiles, lower, &best);
    }
    best.cut.has_patches = true;
    best.cut.column_tiles = column_tiles;
    return best;
}

static kiln_map_layout map_patch(const kiln_conv_problem *problem,
                                 const kiln_conv_hopper_tuning *tuning, const patch *own,
                                 int operand) {
    const kiln_conv_shape *shape = &problem->shape;
    const bool is_x = operand == KILN_CONV_X;
    const kiln_conv_strides *strides = is_x ? &shape->x : &shape->dy;
    const int64_t box[KILN_CONV_AXES] = {
        [KILN_CONV_DEPTH] = is_x ? planes_of(tuning) : 1,
        [KILN_CONV_HEIGHT] = is_x ? own->x_rows : own->rows,
        [KILN_CONV_WIDTH] = is_x ? own->columns : own->dy_columns,
    };
    kiln_map_layout map = kiln_conv_hopper_begin_map(problem);
    kiln_map_add_axis(&map, shape->groups * (is_x ? shape->channels : shape->filters), 1,
                      tuning->row_channels);
    kiln_map_add_axis(&map, shape->batch, strides->outer, own->images);
    for (int index = KILN_CONV_WIDTH; index >= 0; index--) {
        const kiln_conv_axis *axis = &shape->axes[index];
        kiln_map_add_axis(&map, is_x ? axis->input : axis->output, strides->space[index],
                          box[index]);
        if (index != KILN_CONV_DEPTH) {
            map.steps[map.rank - 1] = (uint32_t)axis->dilation;
            map.box[map.rank - 1] *= (uint32_t)axis->dilation;
        }
    }
    return map;
}

static kiln_conv_halo_axis describe_axis(const kiln_conv_axis *axis, int64_t length, int64_t size) {
    return (kiln_conv_halo_axis){
        .patches = kiln_make_divisor(count_patches(axis, length, size)),
        .dilation = kiln_make_divisor(axis->dilation),
        .size = (int32_t)size,
        .pad = (int32_t)axis->pad,
    };
}

static kiln_conv_halo_geometry describe_patch(const kiln_conv_shape *shape,
                                              const kiln_conv_hopper_tuning *tuning,
                                              const patch *own) {
    const kiln_conv_axis *width = &shape->axes[KILN_CONV_WIDTH];
    const kiln_conv_axis *height = &shape->axes[KILN_CONV_HEIGHT];
    const kiln_conv_axis *depth = &shape->axes[KILN_CONV_DEPTH];
    return (kiln_conv_halo_geometry){
        .width = describe_axis(width, width->input, own->columns),
        .height = describe_axis(height, height->output, own->rows),
        .images = (int32_t)own->images,
        .x_height = (int32_t)height->input,
        .dy_height = (int32_t)height->output,
        .planes = kiln_make_divisor(depth->output),
        .depth_stride = (int32_t)depth->stride,
        .depth_dilation = (int32_t)depth->dilation,
        .depth_pad = (int32_t)depth->pad,
        .x_bytes = (int32_t)own->x_bytes,
        .dy_bytes = (int32_t)own->dy_bytes,
        .x_plane_bytes = (int32_t)(own->x_bytes / planes_of(tuning)),
        .dy_row_bytes = (int32_t)(own->dy_bytes / own->rows),
    };
}

static bool accepts_window(const kiln_request *request, int64_t planes) {
    const kiln_conv_axis *axes = kiln_conv_problem_of(request)->shape.axes;
    for (int index = KILN_CONV_HEIGHT; index <= KILN_CONV_WIDTH; index++) {
        if (axes[index].window != WINDOW || axes[index].stride != 1) {
            return kiln_refuse(request, "the window's last two axes are not 3x3 with strides of 1");
        }
        if (axes[index].dilation > KILN_MAP_MAX_STEP) {
            return kiln_refuse(request, "a dilation is over %d", KILN_MAP_MAX_STEP);
        }
    }
    const kiln_conv_axis *depth = &axes[KILN_CONV_DEPTH];
    if (planes > 1 && (depth->window % planes != 0 || depth->dilation != 1)) {
        return kiln_refuse(request, "the window's depth is dilated, or no multiple of %d",
                           (int)planes);
    }
    return true;
}

static bool schedule_halo(const kiln_request *request, kiln_schedule *schedule) {
    const kiln_conv_problem *problem = kiln_conv_problem_of(request);
    const kiln_conv_hopper_tuning *tuning = schedule->instance->tuning;
    if (!accepts_window(request, planes_of(tuning)) || !kiln_conv_hopper_accepts(request, 1)) {
        return false;
    }
    const patch best = choose_patch(request, tuning);
    if (best.cut.steps > INT32_MAX / 2) {
        return kiln_refuse(request, "x has more than 2^30 patches");
    }
    if (!kiln_conv_hopper_arrange(request, schedule, &best.cut)) {
        return false;
    }
    if (!kiln_has_conceded(schedule)) {
        kiln_conv_hopper_state *state = KILN_STATE(kiln_conv_hopper_state, schedule);
        kiln_conv_redo_nans(request, schedule); /* dy is padded too */
        state->geometry.halo = describe_patch(&problem->shape, tuning, &best);
        state->x = map_patch(problem, tuning, &best, KILN_CONV_X);
        state->dy = map_patch(problem, tuning, &best, KILN_CONV_DY);
    }
    return true;
}

const kiln_algorithm kiln_conv_bwd_weight_hopper_halo = {
    .schedule = schedule_halo,
    .launch = kiln_conv_hopper_launch,
};
