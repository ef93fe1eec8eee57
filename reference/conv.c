/* The weight gradient as a matrix product for each group: dy's filters are the rows, and the pairs
 * of a tap and a channel are the columns. A task takes one tile of that product, for a few groups,
 * over one slice of the positions. */
#include "products.h"

#include <kiln/reference/conv.h>
#include <stdlib.h>

enum {
    TILE_ROWS = 128,
    TILE_COLUMNS = 288,
    TILE_CHANNELS = 32, /* narrow groups are taken together, to use whole cache lines */
    DEPTH = 64,         /* positions in a panel */
    WANTED_TASKS = 128,
    LEAST_SLICE_PRODUCTS = 1 << 20
};

static const int64_t OUTSIDE = INT64_MIN;

typedef struct job {
    kiln_conv_bwd_weight_desc desc; /* with its defaults filled in */
    const kiln_conv_bwd_weight_buffers *buffers;
    int axes;
    int64_t rows, columns, positions;
    int64_t tile_groups, row_tiles, column_tiles, tiles, slices;
    int height, width; /* of a tile, rounded up for the panels */
    /* For each tile, slice and group of the tile: the sums, then the squares of each row's values
     * and of each column's. */
    double *records;
    int64_t record_length;
    float *halves; /* the value of every 16-bit pattern, for all but small problems */
    _Atomic bool has_fractions, lacks_memory;
} job;

typedef struct tile {
    int64_t first_group, first_row, first_column;
    int groups, rows, columns, taps;
} tile;

/* A task's own memory. Its tables and panels have a packed row for each position. */
typedef struct scratch {
    double dy[DEPTH * TILE_ROWS];
    double x[DEPTH * TILE_COLUMNS];
    int64_t dy_offsets[DEPTH];
    int64_t x_offsets[DEPTH * TILE_COLUMNS]; /* for each of the tile's taps */
    int column_taps[TILE_COLUMNS];
    int64_t column_offsets[TILE_COLUMNS];
    int64_t reaches[TILE_COLUMNS][KILN_CONV_MAX_AXES];
} scratch;

static int64_t least(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static int64_t count_pieces(int64_t length, int64_t piece) {
    return (length + piece - 1) / piece;
}

static tile find_tile(const job *work, int64_t index) {
    tile found = {
        .first_column = index % work->column_tiles * TILE_COLUMNS,
        .first_row = index / work->column_tiles % work->row_tiles * TILE_ROWS,
        .first_group = index / work->column_tiles / work->row_tiles * work->tile_groups,
    };
    found.groups = (int)least(work->tile_groups, work->desc.groups - found.first_group);
    found.rows = (int)least(TILE_ROWS, work->rows - found.first_row);
    found.columns = (int)least(TILE_COLUMNS, work->columns - found.first_column);
    const int64_t channels = work->desc.dw.lengths[1];
    found.taps = (int)count_pieces(found.first_column % channels + found.columns, channels);
    return found;
}

static double *find_record(const job *work, int64_t tile_index, int64_t slice, int group) {
    const int64_t record = (tile_index * work->slices + slice) * work->tile_groups + group;
    return work->records + record * work->record_length;
}

/* Splits a row-major index over the tensor's spatial axes, and returns what is left of it. */
static int64_t split_index(const kiln_tensor *tensor, int64_t index, int64_t *places) {
    for (int axis = tensor->rank - 3; axis >= 0; axis--) {
        places[axis] = index % tensor->lengths[2 + axis];
        index /= tensor->lengths[2 + axis];
    }
    return index;
}

/* Where a position lies in dy, and where each tap then lies in x. */
static void locate(const job *work, int64_t position, int taps, scratch *memory, int row) {
    const kiln_conv_bwd_weight_desc *desc = &work->desc;
    int64_t outputs[KILN_CONV_MAX_AXES] = {0};
    const int64_t sample = split_index(&desc->dy, position, outputs);
    memory->dy_offsets[row] = sample * desc->dy.strides[0];
    for (int axis = 0; axis < work->axes; axis++) {
        memory->dy_offsets[row] += outputs[axis] * desc->dy.strides[2 + axis];
    }
    for (int tap = 0; tap < taps; tap++) {
        int64_t offset = sample * desc->x.strides[0];
        for (int axis = 0; axis < work->axes && offset != OUTSIDE; axis++) {
            const int64_t input =
                outputs[axis] * desc->strides[axis] - desc->pads[axis] + memory->reaches[tap][axis];
            const bool is_inside = input >= 0 && input < desc->x.lengths[2 + axis];
            offset = is_inside ? offset + input * desc->x.strides[2 + axis] : OUTSIDE;
        }
        memory->x_offsets[row * taps + tap] = offset;
    }
}

static inline double read_value(const float *halves, const void *data, kiln_dtype dtype,
                                int64_t offset) {
    return halves != NULL ? halves[((const uint16_t *)data)[offset]]
                          : kiln_reference_load(data, dtype, offset);
}

static void fill_panels(const job *work, const tile *own, int64_t group, int depth,
                        scratch *memory) {
    const kiln_tensor *x = &work->desc.x;
    const int64_t filter_stride = work->desc.dy.strides[1];
    const int64_t first_filter = (group * work->rows + own->first_row) * filter_stride;
    const int64_t first_channel = group * work->desc.dw.lengths[1] * x->strides[1];
    for (int row = 0; row < depth; row++) {
        double *values = &memory->dy[row * work->height];
        for (int filter = 0; filter < own->rows; filter++) {
            const int64_t offset = memory->dy_offsets[row] + first_filter + filter * filter_stride;
            values[filter] = read_value(work->halves, work->buffers->dy, x->dtype, offset);
        }
        values = &memory->x[row * work->width];
        const int64_t *pixels = &memory->x_offsets[row * own->taps];
        for (int column = 0; column < own->columns; column++) {
            const int64_t pixel = pixels[memory->column_taps[column]];
            const int64_t channel = first_channel + memory->column_offsets[column];
            values[column] = pixel == OUTSIDE ? 0
                                              : read_value(work->halves, work->buffers->x, x->dtype,
                                                           pixel + channel);
        }
    }
}

/* Gives each of the tile's columns its tap and channel, and each tap its place in the window. */
static void list_columns(const job *work, const tile *own, scratch *memory) {
    const kiln_conv_bwd_weight_desc *desc = &work->desc;
    const int64_t channels = desc->dw.lengths[1];
    const int64_t first_tap = own->first_column / channels;
    for (int column = 0; column < own->columns; column++) {
        const int64_t index = own->first_column + column;
        memory->column_taps[column] = (int)(index / channels - first_tap);
        memory->column_offsets[column] = index % channels * desc->x.strides[1];
    }
    for (int tap = 0; tap < own->taps; tap++) {
        split_index(&desc->dw, first_tap + tap, memory->reaches[tap]);
        for (int axis = 0; axis < work->axes; axis++) {
            memory->reaches[tap][axis] *= desc->dilations[axis];
        }
    }
}

static void add_panels(job *work, scratch *memory, int depth, double *record) {
    const panel dy = {memory->dy, depth, work->height};
    const panel x = {memory->x, depth, work->width};
    double *squares = record + (int64_t)work->height * work->width;
    kiln_reference_multiply_panels(dy, x, record);
    kiln_reference_add_squares(dy, squares);
    kiln_reference_add_squares(x, squares + work->height);
    const kiln_dtype dtype = work->desc.x.dtype;
    if (!work->has_fractions && !(kiln_reference_is_whole(dy, dtype, work->desc.math) &&
                                  kiln_reference_is_whole(x, dtype, work->desc.math))) {
        work->has_fractions = true;
    }
}

static void sum_slice(void *context, int64_t task) {
    job *work = context;
    scratch *memory = calloc(1, sizeof *memory);
    if (memory == NULL) {
        work->lacks_memory = true;
        return;
    }
    const int64_t slice = task / work->tiles;
    const tile own = find_tile(work, task % work->tiles);
    list_columns(work, &own, memory);
    const int64_t length = count_pieces(work->positions, work->slices);
    const int64_t end = least(work->positions, (slice + 1) * length);
    for (int64_t first = slice * length; first < end; first += DEPTH) {
        const int depth = (int)least(DEPTH, end - first);
        for (int row = 0; row < depth; row++) {
            locate(work, first + row, own.taps, memory, row);
        }
        for (int group = 0; group < own.groups; group++) {
            fill_panels(work, &own, own.first_group + group, depth, memory);
            add_panels(work, memory, depth, find_record(work, task % work->tiles, slice, group));
        }
    }
    free(memory);
}

static kiln_reference_value *find_column(const job *work, int64_t column) {
    const kiln_tensor *dw = &work->desc.dw;
    int64_t taps[KILN_CONV_MAX_AXES] = {0};
    split_index(dw, column / dw->lengths[1], taps);
    int64_t offset = column % dw->lengths[1] * dw->strides[1];
    for (int axis = 0; axis < work->axes; axis++) {
        offset += taps[axis] * dw->strides[2 + axis];
    }
    return (kiln_reference_value *)work->buffers->dw + offset;
}

/* The product of a row's norm and a column's bounds their magnitude (Cauchy and Schwarz). */
static void finish_group(const job *work, const tile *own, int64_t group, const double *record) {
    const product_sums kind = {.dtype = work->desc.x.dtype,
                               .math = work->desc.math,
                               .count = (double)work->positions,
                               .are_whole = !work->has_fractions};
    const double *row_squares = record + (int64_t)work->height * work->width;
    const double *column_squares = row_squares + work->height;
    for (int column = 0; column < own->columns; column++) {
        kiln_reference_value *outputs = find_column(work, own->first_column + column);
        for (int row = 0; row < own->rows; row++) {
            const int64_t filter = group * work->rows + own->first_row + row;
            kiln_reference_value *output = outputs + filter * work->desc.dw.strides[0];
            *output =
                kiln_reference_judge_sum(&kind, work->desc.accumulate != 0 ? output->value : 0,
                                         record[row * work->width + column],
                                         sqrt(row_squares[row] * column_squares[column]));
        }
    }
}

static void finish_tile(void *context, int64_t index) {
    const job *work = context;
    const tile own = find_tile(work, index);
    for (int group = 0; group < own.groups; group++) {
        double *total = find_record(work, index, 0, group);
        for (int64_t slice = 1; slice < work->slices; slice++) {
            const double *record = find_record(work, index, slice, group);
            for (int64_t place = 0; place < work->record_length; place++) {
                total[place] += record[place];
            }
        }
        finish_group(work, &own, own.first_group + group, total);
    }
}

static void measure(job *work) {
    kiln_conv_bwd_weight_desc *desc = &work->desc;
    desc->groups += desc->groups == 0;
    work->axes = desc->x.rank - 2;
    work->rows = desc->dw.lengths[0] / desc->groups;
    work->columns = desc->dw.lengths[1];
    work->positions = desc->dy.lengths[0];
    for (int axis = 0; axis < work->axes; axis++) {
        desc->strides[axis] += desc->strides[axis] == 0;
        desc->dilations[axis] += desc->dilations[axis] == 0;
        work->columns *= desc->dw.lengths[2 + axis];
        work->positions *= desc->dy.lengths[2 + axis];
    }
}

/* The cut depends on the problem alone, so the result is the same on any number of cores. */
static void cut_into_tasks(job *work) {
    const int64_t groups = work->desc.groups;
    work->tile_groups = least(groups, count_pieces(TILE_CHANNELS, work->desc.dw.lengths[1]));
    work->row_tiles = count_pieces(work->rows, TILE_ROWS);
    work->column_tiles = count_pieces(work->columns, TILE_COLUMNS);
    work->tiles = count_pieces(groups, work->tile_groups) * work->row_tiles * work->column_tiles;
    work->height =
        (int)count_pieces(least(work->rows, TILE_ROWS), PANEL_LEFT_STEP) * PANEL_LEFT_STEP;
    work->width =
        (int)count_pieces(least(work->columns, TILE_COLUMNS), PANEL_RIGHT_STEP) * PANEL_RIGHT_STEP;
    work->record_length = (int64_t)work->height * work->width + work->height + work->width;
    const int64_t least_positions =
        DEPTH + LEAST_SLICE_PRODUCTS / (work->record_length * work->tile_groups);
    work->slices =
        least(count_pieces(WANTED_TASKS, work->tiles), work->positions / least_positions + 1);
}

kiln_status kiln_reference_conv_bwd_weight(const kiln_conv_bwd_weight_desc *desc,
                                           const kiln_conv_bwd_weight_buffers *buffers) {
    job work = {.buffers = buffers};
    memcpy(&work.desc, desc, desc->size < sizeof work.desc ? desc->size : sizeof work.desc);
    measure(&work);
    if (work.rows == 0 || work.columns == 0) {
        return KILN_OK;
    }
    cut_into_tasks(&work);
    const int64_t tasks = work.tiles * work.slices;
    work.records = calloc((size_t)(tasks * work.tile_groups * work.record_length), sizeof(double));
    if (desc->x.dtype != KILN_F32 && work.positions > UINT16_MAX / work.columns) {
        work.halves = malloc((UINT16_MAX + 1) * sizeof(float));
    }
    for (int bits = 0; work.halves != NULL && bits <= UINT16_MAX; bits++) {
        work.halves[bits] =
            (float)(desc->x.dtype == KILN_F16 ? kiln_reference_from_f16((uint16_t)bits)
                                              : kiln_reference_from_bf16((uint16_t)bits));
    }
    work.lacks_memory = work.records == NULL;
    kiln_reference_parallel(work.lacks_memory ? 0 : tasks, sum_slice, &work);
    kiln_reference_parallel(work.lacks_memory ? 0 : work.tiles, finish_tile, &work);
    free(work.records);
    free(work.halves);
    return work.lacks_memory ? KILN_OUT_OF_MEMORY : KILN_OK;
}
