/* What batchnorm's kernels and their host logic agree on.
 *
 * Channels are cut into slabs of neighbours, and a team of blocks works on each slab. The slab's
 * values are cut into tiles of one vector for each thread; in step s, member m of the team has tile
 * s * team_size + m. The walk says where a tile lies in memory. */
#ifndef KILN_BATCHNORM_ARGS_H
#define KILN_BATCHNORM_ARGS_H

#include "core/divisor.h"
#include "device/team_layout.h"

#include <kiln/batchnorm.h>
#include <stdbool.h>

/* Each direction has some of these. The numbers are part of a problem's key in tuning files. */
typedef enum kiln_batchnorm_operand {
    KILN_BN_X,
    KILN_BN_DY,
    KILN_BN_RESULT, /* y or dx */
    KILN_BN_SCALE,
    KILN_BN_MEAN,
    KILN_BN_INV_STD,
    KILN_BN_DSCALE,
    KILN_BN_DBIAS,
    KILN_BN_BIAS,
    KILN_BN_SUMS, /* across devices; it has one more axis than a parameter, at the end */
    KILN_BN_RESIDUAL,
    KILN_BN_DRESIDUAL,
    KILN_BN_RUNNING_MEAN = KILN_BN_DSCALE,
    KILN_BN_RUNNING_VAR = KILN_BN_DBIAS,
    KILN_BN_TOTAL = KILN_BN_MEAN,
    KILN_BN_VARIANCE = KILN_BN_INV_STD
} kiln_batchnorm_operand;

enum { KILN_BN_WALKED_OPERANDS = 3, KILN_BN_OPERANDS = 12, KILN_BN_MAX_RANK = 5 };

/* Data operands have x's shape. The regular walks follow the strides of the first three, and take
 * those of the residual and its gradient from their twin, the result. */
#define KILN_BN_IS_DATA(operand) ((operand) <= KILN_BN_RESULT || (operand) >= KILN_BN_RESIDUAL)
#define KILN_BN_TWIN(operand) ((operand) >= KILN_BN_RESIDUAL ? KILN_BN_RESULT : (operand))

/* How much of a direction a run does. The last two are the forward pass as a child of other plans.
 */
typedef enum kiln_batchnorm_part {
    KILN_BN_WHOLE,
    KILN_BN_FIRST_HALF = KILN_BATCHNORM_FIRST_HALF,
    KILN_BN_SECOND_HALF = KILN_BATCHNORM_SECOND_HALF,
    KILN_BN_ONLY_MOMENTS,
    KILN_BN_ONLY_TOTALS
} kiln_batchnorm_part;

#define KILN_BN_WRITES_RESULTS(part) ((part) == KILN_BN_WHOLE || (part) == KILN_BN_SECOND_HALF)

typedef enum kiln_batchnorm_walk {
    /* A slab is a band of columns in a matrix, and a tile is a few of its rows. This is
     * channels-last, and also channels-first with a short run: the row is then a whole sample. */
    KILN_BN_WALK_ROWS,
    /* A slab is one channel, made of equally spaced runs of whole vectors: channels-first. */
    KILN_BN_WALK_RUNS,
    /* The same for runs of any length, such as 35 x 35, which share their end vectors. */
    KILN_BN_WALK_RAGGED,
    /* A slab is one channel, with any strides, and a vector is one element. */
    KILN_BN_WALK_STRIDED
} kiln_batchnorm_walk;

typedef struct kiln_batchnorm_tuning {
    kiln_batchnorm_walk walk;
    kiln_batchnorm_stats stats; /* whether the statistics are inputs or come from x */
    int32_t sums;               /* for each channel */
    int32_t vector;             /* elements */
    int32_t slab_bytes; /* the least width of a slab of x, where the channels allow; or of a run */
    int32_t max_slab_channels; /* that shared memory has room for */
    int32_t steps_in_flight;   /* each thread's loads of each operand */
    bool takes_residual;
    bool takes_uneven; /* bands, and data that ends inside a vector */
} kiln_batchnorm_tuning;

/* Axes, fastest in x first. Neighbours that every operand steps through evenly are merged. */
typedef struct kiln_batchnorm_axes {
    int32_t count;
    int64_t lengths[KILN_BN_MAX_RANK];
    int64_t strides[KILN_BN_OPERANDS][KILN_BN_MAX_RANK];
} kiln_batchnorm_axes;

/* The most numbers for each channel that turn the data into results. */
enum { KILN_BN_TERMS = 7 };

/* Values of a channel whose mean is the first guess at its own. */
enum { KILN_BN_SAMPLES = 8 };

enum { KILN_BN_CLEARING_THREADS = 64 };

typedef struct kiln_batchnorm_geometry {
    int64_t channels;
    int64_t values; /* in each channel */
    int64_t slabs;
    int32_t slab_channels;
    int32_t team_size;
    int32_t steps;
    int32_t partial_pitch; /* numbers from one block's sums to the next's: whole 16-byte vectors */

    /* The rows and runs walks see [outer][channel][inner], with inner contiguous. */
    int64_t outer; /* flat inference: all elements */
    int64_t outer_strides[KILN_BN_WALKED_OPERANDS];
    int64_t channel_strides[KILN_BN_WALKED_OPERANDS];
    int64_t step_strides[KILN_BN_WALKED_OPERANDS]; /* rows: from a thread's step to its next */
    kiln_divisor inner;         /* rows and flat: in elements; runs: in vectors */
    kiln_divisor columns;       /* rows: elements across a slab; flat: channels */
    kiln_divisor fast_channels; /* the length of the first kept axis; there are at most two */
    kiln_divisor pitch;         /* rows: from one to the next in a tile */
    int32_t tile_rows;
    int32_t drift;        /* a band: its stride, modulo a vector */
    int32_t team_threads; /* runs */
    int32_t run_length;   /* ragged: in elements */
    int64_t end;          /* of x, in elements */
    bool is_banded;
    bool is_uneven;            /* banded, or the end is inside a vector */
    bool are_channels_in_line; /* rows: each vector is neighbouring channels of its slab */
} kiln_batchnorm_geometry;

/* A parameter's strides in bytes along the two kept axes that a regular walk allows. The strided
 * walk has only each operand's element size here, as `fast`. */
typedef struct kiln_batchnorm_spacing {
    uint32_t fast, slow;
} kiln_batchnorm_spacing;

typedef struct kiln_batchnorm_args {
    void *buffers[KILN_BN_OPERANDS];
    void *partials;   /* each share's sums */
    void *terms;      /* multi_pass: [slab][term][channel] */
    kiln_teams teams; /* on_chip; per_block has only the size */
    kiln_batchnorm_geometry geometry;
    int32_t lead_steps;        /* prefetched while the previous kernel ends */
    int32_t prefetch_steps;    /* on_chip: of the next share, while the team meets */
    int32_t attempt, attempts; /* multi_pass: sweeps for the sums so far, and launched in all */
    kiln_batchnorm_part part;
    int32_t activation; /* its place in the instance's slot */
    bool has_activation;
    double epsilon, momentum;
    kiln_dtype dtypes[KILN_BN_OPERANDS]; /* KILN_NO_DTYPE: there is no such operand */
    kiln_batchnorm_spacing spacings[KILN_BN_OPERANDS];
    int64_t sample_bytes[KILN_BN_SAMPLES]; /* from a channel's first value */
    kiln_batchnorm_axes kept, reduced;
} kiln_batchnorm_args;

enum { KILN_BN_KERNEL_ON_CHIP, KILN_BN_KERNEL_CLEAR_TEAMS };

/* The kernels of a multi_pass instance; the general instance has the last one too. */
enum {
    KILN_BN_KERNEL_SUM,
    KILN_BN_KERNEL_MERGE_SUMS,
    KILN_BN_KERNEL_ADOPT_SUMS,
    KILN_BN_KERNEL_APPLY,
    KILN_BN_KERNEL_PER_BLOCK
};

#endif
