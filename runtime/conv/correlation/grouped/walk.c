/* Host logic of the templates whose threads walk down a band of rows: `depthwise` and `grouped`.
 * The schedule's split is the number of bands. */
#include "conv/correlation/grouped/layer.h"
#include "conv/fusion/prologue.h"
#include "core/arithmetic.h"
#include "core/costs.h"
#include "platform/platform.h"

KILN_COEFFICIENT(START_MICROSECONDS, 1.09);
KILN_COEFFICIENT(BLOCK_MICROSECONDS, 0.482);     /* until a block has its weights */
KILN_COEFFICIENT(STEP_MICROSECONDS, 0.213);      /* that a step waits for its loads */
KILN_COEFFICIENT(RING_STEP_MICROSECONDS, 0.144); /* and for a ring and its barrier */
/* Over that of a plain copy. */
KILN_COEFFICIENT(TRAFFIC, 1.23);
KILN_COEFFICIENT(QUAD_TRAFFIC, 1.54); /* whose waves move 32 bytes of a pixel */
KILN_COEFFICIENT(RING_TRAFFIC, 1.12);
KILN_COEFFICIENT(HALO_TRAFFIC, 0.202); /* of rows that a second band reads */
/* Lanes that a unit issues in a cycle. The other chips' are scaled, not measured. */
KILN_COEFFICIENT(ISSUE_RATE, 98.4, {"gfx9", 49}, {"sm_80", 59});
/* In instructions. */
KILN_COEFFICIENT(ACCESS, 5.12);
KILN_COEFFICIENT(QUAD_ACCESS, 30.4);
KILN_COEFFICIENT(QUAD_PRODUCT, 5.41); /* of one tap and one target */
KILN_COEFFICIENT(TALLY, 3);           /* of one target */
KILN_COEFFICIENT(TALLIES, 300);       /* at a thread's end */
KILN_COEFFICIENT(SETUP, 493);
KILN_COEFFICIENT(WEIGHT, 2); /* that a thread takes into its registers */

enum { QUAD_CHANNELS = 16 }; /* that one matrix product spans */
enum { RING_QUADS = 8 };     /* the jobs of a block */

typedef struct walk_state {
    kiln_walk_args args;
    int64_t blocks;
    kiln_prologue prologue;
    kiln_epilogue epilogue;
} walk_state;

/* The figures from which the time of any number of bands follows. */
typedef struct walk_work {
    int64_t job_threads, jobs_together; /* in a tile; and how many a wave or a block must take */
    int64_t band_jobs;                  /* in one band */
    int64_t steps, warm; /* of all bands that finish targets, and of each band before those */
    double step_instructions, setup_instructions, step_microseconds;
    double memory_microseconds, halo_microseconds; /* the second for each further band */
    int64_t resident;
} walk_work;

static bool has_quads(const kiln_walk_tuning *tuning) {
    return tuning->form == KILN_WALK_QUADS || tuning->form == KILN_WALK_STAGED_QUADS;
}

static int count_quad_lanes(const kiln_walk_tuning *tuning) {
    return QUAD_CHANNELS / tuning->vector;
}

static bool has_ring(const kiln_walk_tuning *tuning) {
    return tuning->form == KILN_WALK_STAGED_QUADS;
}

static bool check_groups(const kiln_request *request, const kiln_walk_tuning *tuning) {
    const kiln_correlation_shape *shape = &kiln_correlation_of(request)->shape;
    if (!has_quads(tuning)) {
        return (shape->channels == 1 && shape->filters == 1) ||
               kiln_refuse(request, "a group is not one channel and one filter");
    }
    return (shape->channels == shape->filters && QUAD_CHANNELS % shape->channels == 0) ||
           kiln_refuse(request, "a group is not 1, 2, 4, 8 or 16 channels and as many filters");
}

static bool check_window(const kiln_request *request, const kiln_walk_tuning *tuning) {
    const kiln_correlation_problem *problem = kiln_correlation_of(request);
    const kiln_conv_axis *axes = problem->layer_axes;
    if (axes[KILN_CONV_DEPTH].window != tuning->planes ||
        axes[KILN_CONV_HEIGHT].window != tuning->window ||
        axes[KILN_CONV_WIDTH].window != tuning->window) {
        return kiln_refuse(request, "the window is not %dx%dx%d", tuning->planes, tuning->window,
                           tuning->window);
    }
    for (int index = KILN_CONV_HEIGHT; index <= KILN_CONV_WIDTH; index++) {
        if (axes[index].stride != tuning->stride) {
            return kiln_refuse(request, "the stride is not %d", tuning->stride);
        }
        if (axes[index].stride > 1 && axes[index].dilation > 1) {
            return kiln_refuse(request, "an axis has both a stride and a dilation");
        }
    }
    return !problem->is_transposed || axes[KILN_CONV_DEPTH].stride == 1 ||
           kiln_refuse(request, "the depth has a stride");
}

/* A block copies its tile's weights as they lie. */
static bool check_types(const kiln_request *request) {
    const kiln_correlation_problem *problem = kiln_correlation_of(request);
    const kiln_correlation_shape *shape = &problem->shape;
    const int64_t group = shape->channels * shape->filters * shape->taps;
    if (shape->weights_group_stride != group || problem->weights.span != shape->groups * group) {
        return kiln_refuse(request, "w is not packed, filter after filter");
    }
    return problem->target_dtype == problem->dtype ||
           kiln_refuse(request, "the result has another type than the inputs");
}

/* The last target at or before 0 that meets a source at tap `tap`, and that source. */
static void find_start(const kiln_grouped_axis *axis, int32_t tap, int32_t *target,
                       int32_t *source) {
    const int32_t up = (int32_t)axis->up.value;
    const int32_t reach = tap * axis->dilation - axis->pad;
    *target = -((reach % up + up) % up);
    *source = (*target * axis->down + reach) / up;
}

static void cut_filters(const kiln_correlation_problem *problem, const kiln_instance *instance,
                        kiln_grouped_layer *layer) {
    const kiln_walk_tuning *tuning = instance->tuning;
    const kiln_kernel *kernel = &instance->kernels[0];
    const int vector_bytes = tuning->vector * problem->element_bytes;
    const int64_t room =
        kernel->shared_bytes / (vector_bytes * problem->shape.channels * problem->shape.taps);
    int64_t vectors = layer->all_filters / tuning->vector;
    int64_t lanes = kernel->threads / RING_QUADS;
    if (tuning->form == KILN_WALK_PLAIN) {
        lanes = kiln_grouped_choose_lanes(vectors, vector_bytes, kiln_min(room, kernel->threads));
    } else if (tuning->form == KILN_WALK_QUADS) {
        const int quad = count_quad_lanes(tuning);
        vectors = kiln_round_up(vectors, quad);
        lanes = kiln_grouped_choose_lanes(vectors, vector_bytes, kiln_min(room, 64) / quad * quad);
    }
    layer->lanes = kiln_make_divisor(lanes);
    layer->tiles = kiln_make_divisor(kiln_ceil_div(vectors, lanes));
}

/* Finds where the first job starts, and the digits of jobs but for the bands. */
static walk_work lay_out(const kiln_request *request, const kiln_walk_tuning *tuning,
                         kiln_walk_args *args) {
    kiln_grouped_layer *layer = &args->layer;
    const kiln_grouped_axis *height = &layer->axes[KILN_CONV_HEIGHT];
    const kiln_grouped_axis *width = &layer->axes[KILN_CONV_WIDTH];
    const int32_t up = (int32_t)width->up.value;
    const int32_t warm = (tuning->window - 1) / tuning->stride;
    find_start(width, tuning->window / 2 % up, &args->target_column, &args->source_column);
    find_start(height, tuning->window - height->down, &args->target_row, &args->source_row);
    const int64_t steps =
        kiln_ceil_div(height->target - args->target_row, (int64_t)up * height->dilation);
    args->target_row -= warm * up * height->dilation;
    args->source_row -= warm * height->down * height->dilation;

    const int64_t runs =
        kiln_ceil_div(width->target - args->target_column, (int64_t)tuning->run * width->dilation);
    layer->column_classes = kiln_make_divisor(width->dilation);
    layer->runs = kiln_make_divisor(runs);
    layer->row_classes = kiln_make_divisor(height->dilation);
    layer->planes = kiln_make_divisor(layer->axes[KILN_CONV_DEPTH].target);
    return (walk_work){
        .job_threads = layer->lanes.value,
        .jobs_together =
            has_quads(tuning) ? request->device->wave_size / count_quad_lanes(tuning) : 1,
        .band_jobs = kiln_correlation_of(request)->shape.batch * layer->planes.value *
                     height->dilation * runs * width->dilation,
        .steps = steps,
        .warm = warm,
    };
}

static double count_step(const kiln_device_info *device, const kiln_walk_tuning *tuning, int up) {
    const int down = tuning->stride / up;
    const int span = ((tuning->run - 1) * down + tuning->window - 1) / up + 1;
    const int accesses = tuning->planes * down * span + up * tuning->run;
    const double products =
        (double)(tuning->planes * tuning->window * tuning->window * tuning->run) / up;
    return has_quads(tuning) ? products * QUAD_PRODUCT(device) + accesses * QUAD_ACCESS(device)
                             : products * tuning->vector + accesses * ACCESS(device);
}

static void price(const kiln_request *request, const kiln_instance *instance,
                  const kiln_grouped_axis *height, walk_work *work) {
    const kiln_correlation_problem *problem = kiln_correlation_of(request);
    const kiln_device_info *device = request->device;
    const kiln_walk_tuning *tuning = instance->tuning;
    const double traffic = has_ring(tuning)    ? RING_TRAFFIC(device)
                           : has_quads(tuning) ? QUAD_TRAFFIC(device)
                                               : TRAFFIC(device);
    const double bytes =
        problem->source_bytes + (problem->accumulates ? 2 : 1) * problem->target_bytes;
    const double halo = (double)(work->warm * height->down * height->dilation) / height->source;
    work->step_instructions = count_step(device, tuning, (int)height->up.value);
    work->setup_instructions =
        SETUP(device) + WEIGHT(device) * (double)(problem->shape.taps * tuning->vector);
    if (kiln_has_parts(request->problem)) {
        work->step_instructions += TALLY(device) * tuning->run * tuning->vector;
        work->setup_instructions += TALLIES(device);
    }
    work->step_microseconds =
        has_ring(tuning) ? RING_STEP_MICROSECONDS(device) : STEP_MICROSECONDS(device);
    work->memory_microseconds = traffic * kiln_memory_microseconds(device, bytes);
    work->halo_microseconds =
        HALO_TRAFFIC(device) * halo * kiln_memory_microseconds(device, problem->source_bytes);
    work->resident = kiln_resident_blocks(device, &instance->kernels[0]);
}

static int64_t count_blocks(const kiln_grouped_layer *layer, const kiln_kernel *kernel,
                            const walk_work *work, int64_t bands) {
    const int64_t jobs = kiln_round_up(work->band_jobs * bands, work->jobs_together);
    return layer->tiles.value * kiln_ceil_div(jobs * work->job_threads, kernel->threads);
}

static double estimate(const kiln_device_info *device, const kiln_kernel *kernel,
                       const kiln_grouped_layer *layer, const walk_work *work, int64_t bands) {
    const int64_t blocks = count_blocks(layer, kernel, work, bands);
    /* The first band's first rows and the last one's last are padding, and cost little. */
    const double steps = (double)(kiln_ceil_div(work->steps, bands) + work->warm) -
                         (double)work->warm / (double)(bands + 1);
    const double block_instructions =
        kernel->threads * (work->setup_instructions + steps * work->step_instructions);
    const double block_issue = block_instructions / (ISSUE_RATE(device) * device->clock_megahertz);
    const double issue = (double)kiln_ceil_div(blocks, device->compute_units) * block_issue;
    const double waits =
        (double)kiln_ceil_div(blocks, work->resident) *
        (BLOCK_MICROSECONDS(device) + steps * work->step_microseconds + block_issue);
    const double memory = work->memory_microseconds + (double)(bands - 1) * work->halo_microseconds;
    return START_MICROSECONDS(device) + KILN_OVERLAP(4, issue, waits, memory);
}

/* Tries those that fill the device once, twice and so on, and the shortest. */
static int64_t choose_bands(const kiln_request *request, const kiln_kernel *kernel,
                            const kiln_grouped_layer *layer, const walk_work *work) {
    static const double FILLS[] = {0.25, 0.5, 1, 2, 3, 4, 8};
    const double band_fill = (double)count_blocks(layer, kernel, work, 1);
    int64_t best = 1;
    int64_t tried = 0;
    double least = INFINITY;
    for (size_t index = 0; index < sizeof FILLS / sizeof *FILLS; index++) {
        const int64_t wanted = kiln_clamp(
            (int64_t)(FILLS[index] * (double)work->resident / band_fill), 1, work->steps);
        const int64_t bands = kiln_ceil_div(work->steps, kiln_ceil_div(work->steps, wanted));
        const double time =
            bands > tried ? estimate(request->device, kernel, layer, work, bands) : INFINITY;
        tried = bands;
        if (time < least) {
            best = bands;
            least = time;
        }
    }
    return best;
}

static bool schedule_walk(const kiln_request *request, kiln_schedule *schedule) {
    const kiln_correlation_problem *problem = kiln_correlation_of(request);
    const kiln_walk_tuning *tuning = schedule->instance->tuning;
    const kiln_kernel *kernel = &schedule->instance->kernels[0];
    const int vector = has_ring(tuning) ? 16 / problem->element_bytes : tuning->vector;
    if (!check_groups(request, tuning) || !check_window(request, tuning) ||
        !kiln_grouped_check_layout(request, schedule, vector, vector) || !check_types(request)) {
        return false;
    }
    if (problem->accumulates && !tuning->accumulates) {
        return kiln_refuse(request, "it cannot add to the result");
    }
    walk_state *state = KILN_STATE(walk_state, schedule);
    kiln_grouped_layer *layer = &state->args.layer;
    kiln_grouped_describe(problem, layer);
    const int64_t dilation = layer->axes[KILN_CONV_WIDTH].dilation;
    if (!kiln_grouped_set_steps(request, layer, dilation, dilation)) {
        return false;
    }
    cut_filters(problem, schedule->instance, layer);
    if ((double)problem->shape.pixels > 0x1p36) {
        return kiln_refuse(request, "there are too many pixels");
    }
    walk_work work = lay_out(request, tuning, &state->args);
    price(request, schedule->instance, &layer->axes[KILN_CONV_HEIGHT], &work);
    const int64_t bands =
        request->split > 0 ? request->split : choose_bands(request, kernel, layer, &work);
    if (bands > work.steps) {
        return kiln_refuse(request, "its rows make at most %d bands", (int)work.steps);
    }
    if ((double)work.band_jobs * (double)(bands * work.job_threads) * layer->tiles.value >
        (double)KILN_MAX_GRID_X * kernel->threads / 4) {
        return kiln_refuse(request, "it would need too many blocks");
    }
    layer->bands = kiln_make_divisor(bands);
    layer->jobs = (int32_t)(work.band_jobs * bands);
    state->args.band_steps = (int32_t)kiln_ceil_div(work.steps, bands);
    state->blocks = count_blocks(layer, kernel, &work, bands);
    schedule->split = (int32_t)bands;
    schedule->microseconds = estimate(request->device, kernel, layer, &work, bands);
    const kiln_epilogue_kind kind = {
        .parts = has_quads(tuning) ? layer->jobs : state->blocks / layer->tiles.value};
    return kiln_schedule_prologue(request, schedule, &state->prologue) &&
           kiln_schedule_epilogue(request, schedule, kind, &state->epilogue);
}

static kiln_status launch_walk(const kiln_schedule *schedule, const kiln_call *call) {
    const walk_state *state = KILN_STATE(const walk_state, schedule);
    kiln_walk_args args = state->args;
    args.prologue = kiln_bind_prologue(&state->prologue, call);
    return kiln_grouped_launch(schedule, call, &state->epilogue, state->blocks, &args.layer);
}

const kiln_algorithm kiln_correlation_walk = {.schedule = schedule_walk, .launch = launch_walk};
